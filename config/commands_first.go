package config

import "slices"

// A run_cmd in a local may write a file that a later expression reads, and no reference shows
// that. Config evaluates the locals in order, so the command runs first. A narrower question,
// such as RemoteState, would skip the command and read what an earlier run left in the file.
// So before an expression reads files, the commands that Config runs before it are run.

// runEarlierCommands evaluates the locals that call run_cmd and come before this expression, in
// the order of forceLocals. A listing leaves them out, because it acts on no value.
func (s exprScope) runEarlierCommands() {
	if s.world.Host == nil || s.loader.listing || s.root.runningCommands {
		return
	}
	s.root.runningCommands = true
	s.runCommandsOf(s.root)
	s.root.runningCommands = false
}

// runCommandsOf goes through f and the includes that are resolved so far. It reports false once it has reached the expression.
func (s exprScope) runCommandsOf(f *fileScope) bool {
	var commands []*attribute
	var current *attribute
	for _, local := range f.doc.locals() {
		if f == s.fileScope && local.expr.Range().Overlaps(s.expr) {
			current = local
		} else if local.callsFunction(runCmdName) && !f.unusedByModule(local.name) {
			commands = append(commands, local)
		}
	}
	slices.SortFunc(commands, byPlace)
	for _, local := range commands {
		if current == nil || byPlace(local, current) < 0 {
			f.evaluateEarly(local)
		}
	}
	if current != nil {
		return false
	}
	for _, inc := range f.includes {
		if inc.isUsed() && !s.runCommandsOf(inc.scope) {
			return false
		}
	}
	return f.auto == nil || s.runCommandsOf(f.auto)
}

// evaluateEarly evaluates a local that nothing has asked for yet. If it needs a value that is still
// being evaluated, that is no cycle: the local has to come later, and the attempt is dropped.
// A command that fails is a problem of the reader too, because the file may then be stale.
func (f *fileScope) evaluateEarly(local *attribute) {
	if f.early.dropped {
		return
	}
	outer := f.early
	f.early = earlyAttempt{waiting: len(f.active)}
	made := f.capture(func() { f.value(local, exprScope{fileScope: f}) })
	if !f.early.dropped {
		f.trace.add(trace{problems: made.problems})
	}
	f.early = outer
}

// An earlyAttempt is the state of evaluateEarly. The zero value stands for none.
type earlyAttempt struct {
	// waiting counts the entries of Evaluation.active that were there before the attempt.
	waiting int
	// dropped says that the attempt needed one of them. From then on it runs nothing and caches nothing.
	dropped bool
}
