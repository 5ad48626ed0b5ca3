package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tg/config/hclfile"
)

// An Unknown is a setting that must be known, and is not.
type Unknown struct {
	// Name is as written: `generate "note".contents`.
	Name string
	At   hcl.Range
	// Needs holds the unknown outputs that the setting depends on.
	Needs []OutputRead
}

// An UnknownError says that a question cannot be answered from the values at
// hand: the outputs were not read, or will only be known after an apply.
type UnknownError struct{ Unknowns []Unknown }

func (e *UnknownError) Error() string {
	var diags hcl.Diagnostics
	for _, unknown := range e.Unknowns {
		detail := fmt.Sprintf("%s is needed before any dependency's outputs are known, so it cannot use them", unknown.Name)
		for _, read := range unknown.Needs {
			detail += fmt.Sprintf(":\n%s -> %s", strings.Join(read.Via, " -> "), read)
		}
		diags = append(diags, hclfile.Errorf(unknown.At, "Value not known yet", "%s.", detail))
	}
	return hclfile.NewError(diags).Error()
}

// IsUnknown reports whether err is an *UnknownError.
func IsUnknown(err error) bool {
	_, ok := errors.AsType[*UnknownError](err)
	return ok
}
