// Package ci writes pipelines for CI services, and stores the files that the jobs of one run pass to each other.
package ci

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Pipeline describes, for any CI service, the jobs that plan the selected units, wait for approval and apply.
type Pipeline struct {
	// Origin holds the arguments of the tg command that generates the file again.
	Origin []string
	// Dir is the working directory, relative to the top of the repository and with forward slashes.
	Dir string
	// Selection is the flags that choose the units.
	Selection []string
	// Stages holds the maximum number of parallel jobs for each group.
	Stages []int
	// Drift asks for a scheduled plan, with no approval and no apply.
	Drift         bool
	ApplyDeferred bool
	// Environment names the CI service's deployment environment, which the approval protects.
	Environment string
	Runner      Runner
}

// A Runner says where jobs run, and how tg gets there. Its values are the user's own code, and are not quoted.
type Runner struct {
	Labels []string
	Image  string
	Setup  []string
}

// Stages returns the number of parallel jobs, at most jobs, for groups of these sizes. It adds spare
// stages until there are least, so that the stack can grow without a new pipeline.
func Stages(sizes []int, jobs, least int) []int {
	stages := slices.Repeat([]int{jobs}, max(len(sizes), least, 1))
	for i, size := range sizes {
		stages[i] = min(size, jobs)
	}
	return stages
}

// command returns the shell command "tg ci VERB" with the pipeline's flags. tail is appended without quoting.
func (p Pipeline) command(verb, tail string) string {
	words := []string{"tg", "ci", verb}
	if verb != "summary" {
		words = append(words, "--non-interactive")
		if p.Dir != "." {
			words = append(words, "--working-dir="+p.Dir)
		}
		words = append(words, p.Selection...)
	}
	if verb == "summary" && p.Drift {
		words = append(words, "--drift")
	}
	if verb == "apply" && p.ApplyDeferred {
		words = append(words, "--apply-deferred")
	}
	return strings.TrimSpace(shellLine(words...) + " " + tail)
}

// selectCommand returns the command of the first job. targetVariable names
// the CI variable that holds the branch to merge into.
func (p Pipeline) selectCommand(targetVariable string) string {
	var stages []string
	for _, runners := range p.Stages {
		stages = append(stages, strconv.Itoa(runners))
	}
	tail := "--runners " + strings.Join(stages, ",")
	if !p.Drift {
		tail += fmt.Sprintf(` --base "$%s"`, targetVariable)
	}
	return p.command("select", tail)
}

// refuseOutdated returns shell that fails if the branch in a variable has commits that the checkout lacks.
// A branch that is gone, as after the merge, has none.
func refuseOutdated(branchVariable string) string {
	return fmt.Sprintf(`newer=$(git -c safe.directory="$PWD" rev-list --count --ignore-missing "refs/remotes/origin/$%s" --not HEAD)
if [ "$newer" != 0 ]; then
  echo "The branch has changed since this plan. Approve its newest plan." >&2
  exit 1
fi`, branchVariable)
}

// shellLine quotes words for sh. No "$" is followed by a bracket afterwards,
// so neither GitHub nor GitLab finds an expression in the result.
func shellLine(words ...string) string {
	plain := regexp.MustCompile(`^[\w./=,:@+-]+$`)
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plain.MatchString(word) {
			quoted[i] = "'" + strings.NewReplacer(`'`, `'\''`, `$`, `'\$'`).Replace(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// An entry is one key of a mapping that keeps its order.
type entry[T any] struct {
	key   string
	value T
}

type ordered[T any] []entry[T]

func (o *ordered[T]) add(key string, value T) { *o = append(*o, entry[T]{key, value}) }

// MarshalYAML implements yaml.Marshaler.
func (o ordered[T]) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range o {
		var key, value yaml.Node
		if err := errors.Join(key.Encode(e.key), value.Encode(e.value)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &value)
	}
	return mapping, nil
}

// document merges the mappings into one YAML document, under a comment that gives the command which generated it.
func document(origin []string, mappings ...any) ([]byte, error) {
	var text bytes.Buffer
	breaks := regexp.MustCompile(`[\p{Cc}\p{Zl}\p{Zp}]`)
	fmt.Fprintf(&text, "# Generated. To bring it up to date, run this at the repository's root:\n#   %s\n",
		breaks.ReplaceAllString(shellLine(origin...), " "))
	for _, mapping := range mappings {
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(mapping), encoder.Close()); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
