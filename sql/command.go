package sql

// Begin is BEGIN or, if Start is set, START TRANSACTION.
type Begin struct {
	Start bool
	Modes TransactionModes
}

// TransactionModes are the characteristics that a statement asks for.
type TransactionModes struct {
	// Isolation is a level in lower case, such as "read committed", or empty.
	Isolation string
	// ReadOnly is nil if neither READ ONLY nor READ WRITE was written.
	ReadOnly *bool
}

// Commit is COMMIT or END.
type Commit struct{}

// Rollback is ROLLBACK or ABORT.
type Rollback struct{}

// SetTransaction is SET TRANSACTION or, if Session is set, SET SESSION
// CHARACTERISTICS AS TRANSACTION.
type SetTransaction struct {
	Session bool
	Modes   TransactionModes
}

// Set changes a run-time parameter. Its Name is in lower case: SET TIME ZONE sets
// "timezone", SET NAMES "client_encoding" and SET ROLE "role".
type Set struct {
	Name string
	// Value has the members of a list joined by ", ". It is empty if Default is set.
	Value   string
	Default bool
	// Local limits the change to the transaction.
	Local bool
}

// Reset restores a run-time parameter, or all for "".
type Reset struct{ Name string }

// Show returns a run-time parameter, or all for "".
type Show struct{ Name string }

// Deallocate drops a prepared statement, or all for "".
type Deallocate struct{ Name string }

// Declare opens a cursor that reads forwards.
type Declare struct {
	// Hold lets it outlive its transaction.
	Hold bool
	Name string
	// Source is a *Query or a *Subscribe.
	Source Statement
}

// Fetch returns a cursor's next rows or, if Move is set, skips them. The Count of
// FETCH ALL is the highest int64.
type Fetch struct {
	Cursor string
	Count  int64
	Move   bool
}

// Close closes a cursor, or all for "".
type Close struct{ Cursor string }

// Checkpoint is CHECKPOINT or, with a Name, CREATE CHECKPOINT.
type Checkpoint struct{ Name string }

// DropCheckpoint removes a named checkpoint.
type DropCheckpoint struct {
	Name     string
	IfExists bool
}

// Vacuum removes the expired entries of some relations, or of all for none.
type Vacuum struct{ Relations []Name }

// ClearState expires the entries that meet Where in View, or in all for nil.
type ClearState struct {
	View  *Name
	Where Expr
	// Text is Where as the user wrote it.
	Text string
}

// Erase removes the rows and state that meet Where from Relation, or from all for nil.
type Erase struct {
	Relation *Name
	Where    Expr
	// Text is Where as the user wrote it.
	Text string
}

// Flush is FLUSH, which other systems need before a read sees a write.
type Flush struct{}

func (*Begin) isStatement()          {}
func (*Commit) isStatement()         {}
func (*Rollback) isStatement()       {}
func (*SetTransaction) isStatement() {}
func (*Set) isStatement()            {}
func (*Reset) isStatement()          {}
func (*Show) isStatement()           {}
func (*Deallocate) isStatement()     {}
func (*Declare) isStatement()        {}
func (*Fetch) isStatement()          {}
func (*Close) isStatement()          {}
func (*Checkpoint) isStatement()     {}
func (*DropCheckpoint) isStatement() {}
func (*Vacuum) isStatement()         {}
func (*ClearState) isStatement()     {}
func (*Erase) isStatement()          {}
func (*Flush) isStatement()          {}
