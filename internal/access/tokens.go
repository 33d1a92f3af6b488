package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

const minTokenLength = 16

type hash = [sha256.Size]byte

func hashOf(secret string) hash { return sha256.Sum256([]byte(secret)) }

// Tokens are the configured tokens. It holds their hashes only, so the time that
// a look-up takes says nothing about a token.
type Tokens struct {
	callers map[hash]Caller
}

// NewTokens refuses an unsafe set of tokens, without repeating any of them.
func NewTokens(service, operator []string) (Tokens, error) {
	t := Tokens{callers: map[hash]Caller{}}
	return t, errors.Join(t.add("PURCHASED_SERVICE_TOKEN", service, TheGame), t.add("PURCHASED_OPERATOR_TOKEN", operator, TheOperator))
}

func (t Tokens) add(setting string, tokens []string, caller Caller) error {
	if len(tokens) == 0 {
		return fmt.Errorf("%s is required; make one with: openssl rand -hex 24", setting)
	}
	for _, token := range tokens {
		token = strings.TrimSpace(token)
		if len([]rune(token)) < minTokenLength {
			return fmt.Errorf("each token in %s needs at least %d characters", setting, minTokenLength)
		}
		if other := t.Caller(token); other != (Caller{}) && other != caller {
			return errors.New("the service token and the operator token must differ, or the game's backend could act as an operator")
		}
		t.callers[hashOf(token)] = caller
	}
	return nil
}

// Caller is a stranger for an unknown token.
func (t Tokens) Caller(token string) Caller { return t.callers[hashOf(token)] }
