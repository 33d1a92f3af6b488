package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

type healthCommand struct {
	located
	reporting
}

func (c *healthCommand) Run(ctx context.Context, env *Env) error {
	var answer map[string]string
	if err := (operator{located: c.located}).call(ctx, http.MethodGet, "/readyz", nil, &answer); err != nil {
		return fmt.Errorf("not ready: %w", err)
	}
	return c.report(env, answer, func(out io.Writer) { fmt.Fprintln(out, "ready") })
}
