// Package access decides what a bearer token may do.
package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// Level is how much a caller may do. Each level includes those below it.
type Level int

// The levels.
const (
	Anyone Level = iota
	Service
	Operator
)

const minTokenLength = 16

// Tokens maps tokens to levels. It holds their hashes only, so the time that a
// look-up takes says nothing about a token.
type Tokens struct {
	levels map[[sha256.Size]byte]Level
}

// NewTokens refuses an unsafe set of tokens, without repeating any of them.
func NewTokens(service, operator []string) (Tokens, error) {
	t := Tokens{levels: map[[sha256.Size]byte]Level{}}
	return t, errors.Join(t.add("PURCHASED_SERVICE_TOKEN", service, Service), t.add("PURCHASED_OPERATOR_TOKEN", operator, Operator))
}

func (t Tokens) add(setting string, tokens []string, level Level) error {
	if len(tokens) == 0 {
		return fmt.Errorf("%s is required; make one with: openssl rand -hex 24", setting)
	}
	for _, token := range tokens {
		token = strings.TrimSpace(token)
		if len([]rune(token)) < minTokenLength {
			return fmt.Errorf("each token in %s needs at least %d characters", setting, minTokenLength)
		}
		if other := t.Level(token); other != Anyone && other != level {
			return errors.New("the service token and the operator token must differ, or the game's backend could act as an operator")
		}
		t.levels[sha256.Sum256([]byte(token))] = level
	}
	return nil
}

// Level is Anyone for an unknown token.
func (t Tokens) Level(token string) Level { return t.levels[sha256.Sum256([]byte(token))] }
