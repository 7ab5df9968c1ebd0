package wire

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"ebb/internal/client/password"
)

const (
	mechanism = password.Mechanism
	// boundMechanism also proves that the client sees this server's certificate.
	boundMechanism = mechanism + "-PLUS"
)

func (s *Server) credentials(user string) scram.StoredCredentials {
	verifier, found := s.database.Verifier(user)
	if !found {
		verifier = ""
	}
	return password.Credentials(user, verifier)
}

func (c *conn) authenticate(user string) error {
	// The user of the start-up message counts, not the one within the exchange.
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return c.server.credentials(user), nil })
	if err != nil {
		return err
	}
	exchange, offered := verifier.NewConversationWithChannelBinding(c.binding), []string{mechanism}
	if c.binding.IsSupported() {
		offered = []string{boundMechanism, mechanism}
	}

	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: offered}, &first); err != nil {
		return err
	}
	challenge, err := exchange.Step(string(first.Data))
	if err != nil || !slices.Contains(offered, first.AuthMechanism) || (first.AuthMechanism == boundMechanism) != bytes.HasPrefix(first.Data, []byte("p=")) {
		return violation("malformed SCRAM message")
	}
	var proof pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &proof); err != nil {
		return err
	}
	from := c.socket.RemoteAddr().String()
	var signature string
	err = c.server.guesses.Check(c.ctx, from, user, func() (err error) {
		if signature, err = exchange.Step(string(proof.Data)); err == nil && exchange.Valid() {
			return nil
		}
		c.server.config.Logger.Warn("login failed", "user", user, "client", from)
		return password.Wrong(user)
	})
	if err == nil {
		c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	}
	return err
}

func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(question)
	if err := c.flush(); err != nil {
		return err
	}
	kind, err := c.nextMessage()
	if err != nil {
		return err
	}
	if kind != messagePassword || c.unread > maxLoginBytes {
		return violation("expected SASL response, got message type %d of %d bytes", kind, c.unread)
	}
	return c.receive(answer, maxLoginBytes)
}
