package cmd

import (
	"tg/cmd/cmdline"
	"tg/util"
)

// A flag is one of tg's own flags. Each is defined in the file of the commands that read it.
type flag = cmdline.Flag

// These are short for the methods of cmdline.Values, which says what each returns.

func (in *invocation) on(f *flag) bool                          { return in.values.On(f) }
func (in *invocation) given(f *flag) bool                       { return in.values.Given(f) }
func (in *invocation) text(f *flag) string                      { return in.values.Text(f) }
func (in *invocation) list(f *flag) []string                    { return in.values.List(f) }
func (in *invocation) count(f *flag) (int, error)               { return in.values.Count(f) }
func (in *invocation) choice(f *flag) (string, error)           { return in.values.Choice(f) }
func (in *invocation) pairs(f *flag) (map[string]string, error) { return in.values.Pairs(f) }
func (in *invocation) operands() []string                       { return in.values.Operands() }

// path returns a flag's value as an absolute path, or "". A relative value starts from the working directory.
func (in *invocation) path(f *flag) string {
	if text := in.text(f); text != "" {
		return util.Resolve(in.workingDir, text)
	}
	return ""
}
