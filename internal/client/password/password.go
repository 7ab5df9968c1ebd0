// Package password makes and reads SCRAM-SHA-256 verifiers, which a server stores
// in place of passwords, in PostgreSQL's text form. It is safe for concurrent use.
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"

	"ebb/sql/sqlerr"
)

// Mechanism is the name of the one way to log in.
const Mechanism = "SCRAM-SHA-256"

const (
	iterations = 4096
	// maxIterations keeps a verifier that a user supplies from making Matches slow.
	maxIterations = 1_000_000
	saltBytes     = 16
)

func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	prover, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients use a password as it is when SASLprep refuses it.
		if prover, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return prover.GetStoredCredentialsWithError(factors)
}

// NewVerifier returns a password's verifier, with a fresh salt.
func NewVerifier(password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	stored, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s$%d:%s$%s:%s", Mechanism, iterations, encode(salt), encode(stored.StoredKey), encode(stored.ServerKey)), err
}

var verifierForm = regexp.MustCompile(`^` + Mechanism + `\$(\d+):([^$]+)\$([^:]+):(.+)$`)

// Parse reads a verifier, and reports whether it is one.
func Parse(verifier string) (stored scram.StoredCredentials, ok bool) {
	parts := verifierForm.FindStringSubmatch(verifier)
	if parts == nil {
		return stored, false
	}
	var salt []byte
	var errs [4]error
	stored.Iters, errs[0] = strconv.Atoi(parts[1])
	salt, errs[1] = base64.StdEncoding.DecodeString(parts[2])
	stored.StoredKey, errs[2] = base64.StdEncoding.DecodeString(parts[3])
	stored.ServerKey, errs[3] = base64.StdEncoding.DecodeString(parts[4])
	stored.Salt = string(salt)
	return stored, errors.Join(errs[:]...) == nil && 0 < stored.Iters && stored.Iters <= maxIterations &&
		len(stored.StoredKey) == sha256.Size && len(stored.ServerKey) == sha256.Size
}

// mockKey makes the salts of users who do not exist.
var mockKey = rand.Text()

// Credentials returns those of a verifier or, for a user who has none, some that
// look alike and match no password, so that a stranger cannot learn who exists.
func Credentials(user, verifier string) scram.StoredCredentials {
	if stored, ok := Parse(verifier); ok {
		return stored
	}
	salter := hmac.New(sha256.New, []byte(mockKey))
	salter.Write([]byte(user))
	key := sha256.Sum256([]byte(rand.Text()))
	return scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(salter.Sum(nil)[:saltBytes]), Iters: iterations},
		StoredKey:  key[:], ServerKey: key[:],
	}
}

// Wrong is the error for a wrong password, and for a user who does not exist.
func Wrong(user string) error {
	return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
}

// Matches reports whether password is the one behind some credentials.
func Matches(stored scram.StoredCredentials, password string) bool {
	given, err := derive(password, stored.KeyFactors)
	return err == nil && hmac.Equal(given.StoredKey, stored.StoredKey)
}
