package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A randomStack lists its units in dependency order.
type randomStack []randomUnit

// A randomUnit has the outputs that outputNames lists.
type randomUnit struct {
	name string
	// label is an input, which the unit also gives as an output.
	label string
	// resources go by their names. r0 is always there, because two outputs read it.
	resources map[string]randomResource
}

// A randomResource is a terraform_data. A change of a or b updates it, and a change of trigger replaces it.
type randomResource struct {
	a, b, trigger       term
	createBeforeDestroy bool
	// provisioner is the word that its creation writes to the log.
	provisioner string
}

// A term is the value of an argument: a literal, or else an output of a unit. A unit's own label counts as one.
type term struct{ literal, unit, output string }

// outputNames are a value that a replacement makes unknown, one that any change does, and one that is always known.
var outputNames = []string{"id", "echo", "label"}

var resourceNames = []string{"r0", "r1", "r2"}

// dice make the random choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// word has few results, so that a change sometimes undoes another.
func (d dice) word() string { return fmt.Sprint("v", d.IntN(5)) }

func pick[T any](d dice, choices []T) T { return choices[d.IntN(len(choices))] }

func newRandomStack(d dice) (stack randomStack) {
	for i := range 2 + d.IntN(3) {
		unit := randomUnit{name: fmt.Sprint("u", i), label: d.word(), resources: map[string]randomResource{}}
		stack = append(stack, unit)
		for _, name := range resourceNames[:1+d.IntN(len(resourceNames))] {
			unit.resources[name] = stack.newResource(d, i)
		}
	}
	return stack
}

func (s randomStack) newResource(d dice, unit int) randomResource {
	return randomResource{s.newTerm(d, unit), s.newTerm(d, unit), s.newTerm(d, unit), d.oneIn(3), "create"}
}

func (s randomStack) newTerm(d dice, unit int) term {
	switch {
	case unit > 0 && d.oneIn(2):
		return term{unit: pick(d, s[:unit]).name, output: pick(d, outputNames)}
	case d.oneIn(3):
		return term{unit: s[unit].name, output: "label"}
	}
	return term{literal: d.word()}
}

func (s randomStack) clone() randomStack {
	s = slices.Clone(s)
	for i := range s {
		s[i].resources = maps.Clone(s[i].resources)
	}
	return s
}

// edited returns a copy with a few edits to inputs and code.
func (s randomStack) edited(d dice) randomStack {
	s = s.clone()
	for range 1 + d.IntN(2*len(s)) {
		i, name := d.IntN(len(s)), pick(d, resourceNames)
		resource, exists := s[i].resources[name]
		switch choice := d.IntN(5); {
		case choice == 0:
			s[i].label = d.word()
			continue
		case !exists:
			resource = s.newResource(d, i)
		case choice == 1 && name != "r0":
			delete(s[i].resources, name)
			continue
		case choice <= 2:
			resource.trigger = s.newTerm(d, i)
		default:
			resource.a = s.newTerm(d, i)
		}
		s[i].resources[name] = resource
	}
	return s
}

func (s randomStack) files() map[string]string {
	files := map[string]string{}
	for _, unit := range s {
		files["live/"+unit.name+"/terragrunt.hcl"] = unit.configuration()
		files["live/"+unit.name+"/main.tf"] = unit.code()
	}
	return files
}

// reads returns the outputs of other units that the unit uses, by the names of their variables.
func (u randomUnit) reads() map[string]term {
	reads := map[string]term{}
	for _, resource := range u.resources {
		for _, t := range []term{resource.a, resource.b, resource.trigger} {
			if t.unit != "" && t.unit != u.name {
				reads[t.variable()] = t
			}
		}
	}
	return reads
}

func (t term) variable() string { return t.unit + "_" + t.output }

func (t term) String() string {
	if t.unit == "" {
		return `"` + t.literal + `"`
	}
	return "var." + t.variable()
}

func (u randomUnit) configuration() string {
	var dependencies []string
	inputs := fmt.Sprintf("  %s_label = %q\n", u.name, u.label)
	reads := u.reads()
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		read := reads[name]
		dependencies = append(dependencies, fmt.Sprintf("dependency %q { config_path = \"../%[1]s\" }\n", read.unit))
		inputs += fmt.Sprintf("  %s = dependency.%s.outputs.%s\n", name, read.unit, read.output)
	}
	return fmt.Sprintf(`remote_state {
  backend = "local"
  config  = { path = "WORK/state/%s.tfstate" }
}
%sinputs = {
%s}
`, u.name, strings.Join(slices.Compact(dependencies), ""), inputs)
}

func (u randomUnit) code() string {
	code := fmt.Sprintf(`terraform {
  backend "local" {}
}
variable "%s_label" { type = string }
output "label" { value = var.%[1]s_label }
output "id" { value = terraform_data.r0.id }
output "echo" { value = terraform_data.r0.output.a }
`, u.name)
	for _, name := range slices.Sorted(maps.Keys(u.reads())) {
		code += fmt.Sprintf("variable %q { type = string }\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(u.resources)) {
		r := u.resources[name]
		code += fmt.Sprintf(`resource "terraform_data" %q {
  input            = { a = %s, b = %s }
  triggers_replace = %s
  lifecycle { create_before_destroy = %t }
  provisioner "local-exec" { command = "WORK/bin/step %s %s %[1]s ${self.id}" }
  provisioner "local-exec" {
    when    = destroy
    command = "WORK/bin/step delete %[7]s %[1]s ${self.id}"
  }
}
`, name, r.a, r.b, r.trigger, r.createBeforeDestroy, r.provisioner, u.name)
	}
	return code
}
