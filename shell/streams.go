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
	// Mask has the CI service hide a secret in its log. It is nil where there is none that can.
	Mask func(secret string)
	// Interactive says that Stdin is a terminal.
	Interactive bool
	// Lend, if set, gives a Stderr to a program that may ask a question, until done is called.
	Lend func() (stderr io.Writer, done func())
}
