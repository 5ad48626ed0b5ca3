package terraform

import (
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// An Action is what a plan does to one object.
type Action string

// These are the actions of a JSON plan. One that a later Terraform adds keeps its name.
const (
	Create = Action(tfjson.ActionCreate)
	Update = Action(tfjson.ActionUpdate)
	Delete = Action(tfjson.ActionDelete)
	Read   = Action(tfjson.ActionRead)
	Forget = Action(tfjson.ActionForget)
	NoOp   = Action(tfjson.ActionNoop)
)

// These are tg's names for what a JSON plan expresses in other ways: by a pair of
// actions, by "importing" and by "previous_address".
const (
	Replace Action = "replace"
	Import  Action = "import"
	Move    Action = "move"
)

// A Plan holds the changes of a plan file, with their values as cty values.
type Plan struct {
	// Changes leaves out the objects that stay as they are.
	Changes []Change
	Outputs map[string]Output
}

// A Change is what happens to one object.
type Change struct {
	Address string
	// Deposed tells apart the old objects that a failed replacement left at Address.
	Deposed string
	// From is the address that the object is moved from, or "".
	From string
	// Action is NoOp for an object that is only moved or imported.
	Action  Action
	Imports bool
	Tainted bool
	// Before and After are built of tuples and objects. They may hold unknown values,
	// and their sensitive parts have the mark Sensitive.
	Before, After cty.Value
	// Forcing names the top-level attributes that force a replacement.
	Forcing []string
}

// Headline returns the one action by which a summary lists the change.
func (c Change) Headline() Action {
	switch {
	case c.Imports && (c.Action == NoOp || c.Action == Update):
		return Import
	case c.Action == NoOp:
		return Move
	}
	return c.Action
}

// An Output is the value of one output before and after the plan, without marks.
// As in a state, null means that the output is absent.
type Output struct {
	Before, After cty.Value
	Sensitive     bool
}
