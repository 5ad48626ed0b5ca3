// Command tg runs Terraform or OpenTofu across many small states.
package main

import (
	"io"
	"log"
	"os"
	"runtime/debug"

	"tg/cmd"
	_ "tg/cmd/tg/internal/ballast"
)

func main() {
	// Parsing makes much short-lived garbage and keeps little, so collect less often.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	// Libraries such as terraform-svchost write debug lines to the standard logger, which tg does not use.
	log.SetOutput(io.Discard)
	os.Exit(cmd.Main(os.Args, os.Environ(), os.Stdin, os.Stdout, os.Stderr))
}
