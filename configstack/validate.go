package configstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tg/config"
	"tg/config/hclfile"
	"tg/configstack/graph"
	"tg/configstack/stackfile"
	"tg/configstack/unit"
	"tg/shell/terraform"
	"tg/util"
)

// A Validation says what `hcl validate` looks at.
type Validation struct {
	Selection Selection
	// Inputs compares each unit's inputs with its module's variables. Strict makes an unused input an error.
	Inputs, Strict bool
	// Arguments are Terraform's, for their -var and -var-file.
	Arguments []string
}

// A Finding is what is wrong with one unit.
type Finding struct {
	Node     *graph.Node
	Problems []hclfile.Problem
}

// Validate evaluates each unit and stack file in full, with unknown outputs. It reads no state and runs no Terraform.
func (r *Run) Validate(ctx context.Context, validation Validation) ([]Finding, error) {
	command := terraform.Parse("validate")
	stack := r.NewStack(command)
	validation.Selection.Generation.Off = true // The first broken stack file would hide all other mistakes.
	nodes, err := stack.Pick(ctx, validation.Selection)
	if err != nil {
		return nil, err
	}
	findings := util.Map(nodes, func(node *graph.Node) Finding {
		if node.Stack {
			_, err := stackfile.Evaluate(ctx, r.Units, node.Path, command).Components()
			return Finding{Node: node, Problems: problemsOf(err, node)}
		}
		// A root terragrunt.hcl has meaning only for the units that include it, which show its mistakes.
		if stack.included[node.File] && !stack.isRunnable(ctx, node) {
			return Finding{Node: node}
		}
		target := r.Units.Target(ctx, node.Unit, command, nil)
		cfg, err := target.Config()
		if config.IsUnknown(err) {
			err = nil
		}
		if err == nil {
			err = node.Err
		}
		var diags hcl.Diagnostics
		if err == nil && validation.Inputs && stack.isRunnable(ctx, node) {
			diags, err = r.compareInputs(ctx, target, cfg, validation)
		}
		finding := Finding{Node: node, Problems: problemsOf(err, node)}
		for _, diag := range diags {
			finding.Problems = append(finding.Problems, hclfile.Problem{Diagnostic: diag})
		}
		return finding
	})
	if cycle, ok := errors.AsType[*graph.CycleError](graph.FindCycle(nodes, graph.Forward)); ok {
		findings = append(findings, Finding{Node: cycle.Chain[0], Problems: problemsOf(cycle, cycle.Chain[0])})
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return len(f.Problems) == 0 }), context.Cause(ctx)
}

func problemsOf(err error, node *graph.Node) []hclfile.Problem {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var problems []hclfile.Problem
		for _, part := range joined.Unwrap() {
			problems = append(problems, problemsOf(part, node)...)
		}
		return problems
	}
	if inFile, ok := errors.AsType[*hclfile.Error](err); ok {
		return inFile.Problems
	}
	if err != nil {
		return []hclfile.Problem{{Diagnostic: hclfile.Errorf(hclfile.Start(node.File), "Invalid unit", "%s", err)}}
	}
	return nil
}

func (r *Run) compareInputs(ctx context.Context, target *unit.Target, cfg *config.Config, validation Validation) (hcl.Diagnostics, error) {
	peek, err := target.Peek(ctx)
	if err != nil || cfg.Inputs == nil { // Nil means that not even their names are known.
		return nil, err
	}
	given, err := givenVariables(target.Unit(), cfg, peek, validation.Arguments)
	if err != nil {
		return nil, err
	}
	var diags hcl.Diagnostics
	declared := slices.Sorted(maps.Keys(peek.Code.Variables))
	for _, name := range declared {
		if _, inEnv := r.Units.Env.Lookup("TF_VAR_" + name); peek.Code.Variables[name].Default == nil && !given[name] && !inEnv {
			diags = append(diags, hclfile.Errorf(hclfile.Start(target.Unit().File), "Missing input", "The module requires the variable %q, and nothing sets it.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			diag := hclfile.Errorf(hclfile.Start(target.Unit().File), "Unused input", "The module has no variable %q.%s", name, util.Suggest(name, declared))
			if !validation.Strict {
				diag.Severity = hcl.DiagWarning
			}
			diags = append(diags, diag)
		}
	}
	return diags, nil
}

// givenVariables returns the names that the unit sets, by any means and for any command.
func givenVariables(u config.Unit, cfg *config.Config, peek unit.Peek, arguments []string) (map[string]bool, error) {
	given := map[string]bool{}
	for name := range cfg.Inputs {
		given[name] = true
	}
	command := terraform.Command{}.With(arguments...)
	for _, extra := range cfg.Terraform.ExtraArguments {
		for name := range extra.Env {
			if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
				given[name] = true
			}
		}
		command = command.With(extra.Arguments...)
		for _, file := range slices.Concat(extra.RequiredVarFiles, extra.OptionalVarFiles) {
			command = command.With("-var-file=" + file)
		}
	}
	for _, assignment := range command.Values("var") {
		name, _, _ := strings.Cut(assignment, "=")
		given[strings.Trim(name, `"' `)] = true
	}
	files := peek.AutoVarFiles()
	for _, file := range command.Values("var-file") {
		if copied, ok := peek.Files[file]; ok {
			files = append(files, copied)
		} else if path := util.Resolve(u.Dir, file); util.IsFile(path) {
			files = append(files, path)
		}
	}
	for _, file := range files {
		attrs, err := hclfile.Attributes(file)
		if err != nil {
			return nil, err
		}
		for name := range attrs {
			given[name] = true
		}
	}
	return given, nil
}
