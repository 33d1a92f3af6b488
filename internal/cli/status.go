package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode"

	"github.com/purchased/purchased/internal/status"
)

type statusCommand struct {
	operator
	reporting
}

func (c *statusCommand) Run(ctx context.Context, env *Env) error {
	var current status.Status
	if err := c.call(ctx, http.MethodGet, "/status", nil, &current); err != nil {
		return err
	}
	err := c.report(env, current, func(out io.Writer) {
		if current.OK {
			fmt.Fprintln(out, "No problems.")
		}
		for _, problem := range current.Problems {
			// A detail can quote a server's reply, a terminal's escape codes included.
			detail := strings.Join(strings.FieldsFunc(problem.Detail, unicode.IsControl), " ")
			fmt.Fprintf(out, "%s: %s\n  see %s\n", problem.Code, detail, problem.Runbook)
		}
	})
	if err != nil || current.OK {
		return err
	}
	return fmt.Errorf("problems: %d", len(current.Problems))
}
