// Purchased is a game's purchase service. See the README, or run it with --help.
package main

import (
	"context"
	"embed"
	"os"
	"os/signal"
	"syscall"

	"github.com/purchased/purchased/internal/cli"
	"github.com/purchased/purchased/internal/service"
)

// version is set when a release is built.
var version = "dev"

//go:embed openapi.yaml
var openAPI []byte

//go:embed docs
var manual embed.FS

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], &cli.Env{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Build: service.Build{Version: version, OpenAPI: openAPI, Manual: manual},
	})
	stop()
	os.Exit(code)
}
