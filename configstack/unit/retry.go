package unit

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"tg/config"
	"tg/configstack/graph"
	"tg/util"
)

// retrying runs step under the unit's rules for errors. mayIgnore is false for
// a step that the rest cannot do without.
func (s *Session) retrying(ctx context.Context, step func() error, mayIgnore bool) (outcome graph.Outcome, err error) {
	for attempt := 1; ; attempt++ {
		if err = step(); err == nil || ctx.Err() != nil || !byTheRules(err) {
			return outcome, err
		}
		text := failureText(err, false)
		if rule, ok := ignoreRule(s.Config.Errors.Ignore, text); ok && mayIgnore {
			s.Streams.Log.Warn(strings.TrimSpace("the error is ignored by the rule " + rule.Name + ". " + rule.Message))
			outcome.Ignored = rule.Name
			return outcome, s.writeSignals(rule)
		}
		i := slices.IndexFunc(s.Config.Errors.Retry, func(rule config.Retry) bool { return matchesAny(rule.Patterns, text) })
		if i < 0 || s.runner.NoAutoRetry || attempt >= s.Config.Errors.Retry[i].MaxAttempts {
			return outcome, err
		}
		rule := s.Config.Errors.Retry[i]
		s.Streams.Log.Warnf("%s; trying again in %s (attempt %d of %d)", err, rule.Sleep, attempt+1, rule.MaxAttempts)
		outcome.Retried = true
		select {
		case <-time.After(rule.Sleep):
		case <-ctx.Done():
			return outcome, err
		}
	}
}

// Permanent wraps tg's own reason to end a step. It is not retried, not ignored, and not shown to error hooks.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

func isPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

// byTheRules keeps tg's own refusals from being retried or ignored by a pattern such as ".*".
func byTheRules(err error) bool {
	_, moved := errors.AsType[*MovedError](err)
	return !moved && !isPermanent(err) && !config.IsUnknown(err)
}

// ignoreRule returns the first rule that ignores a failure. Within a rule the first pattern that matches decides.
func ignoreRule(rules []config.Ignore, text string) (config.Ignore, bool) {
	for _, rule := range rules {
		for _, pattern := range rule.Patterns {
			if pattern, negated := strings.CutPrefix(pattern, "!"); matchesAny([]string{pattern}, text) {
				if negated {
					break
				}
				return rule, true
			}
		}
	}
	return config.Ignore{}, false
}

func (s *Session) writeSignals(rule config.Ignore) error {
	if len(rule.Signals) == 0 {
		return nil
	}
	text, err := config.IndentedJSON(cty.ObjectVal(rule.Signals))
	if err != nil {
		return err
	}
	return util.WriteOutput(filepath.Join(s.Unit().Path, "error-signals.json"), text)
}
