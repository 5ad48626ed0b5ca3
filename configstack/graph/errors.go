package graph

import (
	"errors"
	"fmt"
	"strings"
)

// Cause returns an error's text without the way that led to its file, so that
// one mistake in a shared file reads the same for every unit.
func Cause(err error) string {
	cause, _, _ := strings.Cut(err.Error(), "\n  reached from ")
	return cause
}

// ErrorsOf joins the errors of the nodes.
func ErrorsOf(nodes []*Node) error {
	var errs []error
	for _, node := range nodes {
		errs = append(errs, node.Err)
	}
	return JoinDistinct(errs)
}

// JoinDistinct reports each different error once: one mistake in root.hcl is not a thousand.
func JoinDistinct(all []error) error {
	const most = 10
	var errs []error
	seen := map[string]bool{}
	for _, err := range all {
		if err != nil && !seen[Cause(err)] {
			seen[Cause(err)] = true
			errs = append(errs, err)
		}
	}
	if len(errs) > most {
		errs = append(errs[:most], fmt.Errorf("And %d more.", len(errs)-most))
	}
	return errors.Join(errs...)
}
