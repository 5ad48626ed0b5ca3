package shell

import (
	"io"

	"github.com/sirupsen/logrus"
)

// Streams are where one unit's run, or tg itself, reads and writes.
type Streams struct {
	// Stdin may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Log            logrus.FieldLogger
	// Mask asks the CI service to hide a secret in its log. It is nil if there is no service that can.
	Mask func(secret string)
	// Interactive says that Stdin is a terminal.
	Interactive bool
	// Lend, if set, returns a stderr for a program that may prompt the
	// user. The program may use it until done is called.
	Lend func() (stderr io.Writer, done func())
}
