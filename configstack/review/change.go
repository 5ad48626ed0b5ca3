package review

import (
	"slices"
	"strings"

	"tg/shell/terraform"
)

// A Verb is the word by which people are told of an action, in lists, counts and filters alike.
// The words are those of Terraform's "1 to add, 1 to change". JSON has those of Terraform's JSON plan.
type Verb string

// The verbs. ToHandle stands for any action that a later Terraform adds.
const (
	ToAdd     Verb = "add"
	ToChange  Verb = "change"
	ToReplace Verb = "replace"
	ToDestroy Verb = "destroy"
	ToImport  Verb = "import"
	ToMove    Verb = "move"
	ToForget  Verb = "forget"
	ToRead    Verb = "read"
	ToInvoke  Verb = "invoke"
	ToHandle  Verb = "handle"
)

// Verbs lists them all, the most serious first.
func Verbs() []Verb {
	return []Verb{ToDestroy, ToReplace, ToChange, ToAdd, ToInvoke, ToForget, ToImport, ToMove, ToRead, ToHandle}
}

// VerbOf returns the word for an action.
func VerbOf(action terraform.Action) Verb {
	switch action {
	case terraform.Create:
		return ToAdd
	case terraform.Update:
		return ToChange
	case terraform.Delete:
		return ToDestroy
	case terraform.Replace, terraform.Import, terraform.Move, terraform.Forget, terraform.Read:
		return Verb(action)
	}
	return ToHandle
}

// A Change is what happens to one object.
type Change struct {
	// Address is the object's address in its unit.
	Address string `json:"address"`
	// Action is for programs. People are shown Verb.
	Action terraform.Action `json:"action"`
	// Updates is set for an Import that also updates its object.
	Updates bool `json:"updates,omitempty"`
	// From is the address that it moves from.
	From string `json:"from,omitempty"`
	// ImportID names the object that is imported, whatever else then happens to it.
	ImportID string `json:"import_id,omitempty"`
	// CreatesFirst is set for a replacement that creates the new object before it destroys the old one.
	CreatesFirst bool `json:"creates_first,omitempty"`
	// Reason says why the object is replaced, destroyed, forgotten or read late, as in "it is tainted". It may be "".
	Reason string `json:"reason,omitempty"`
	// Note says why the change may not be as shown, or which deposed object is meant.
	Note string `json:"note,omitempty"`
	// Attributes are the values that change. For an object that is destroyed or forgotten they
	// are what it was, and for a read they are the arguments and what will be read.
	Attributes []Difference `json:"attributes,omitempty"`
	// Unchanged holds values that stay, in After: those that tell which object is changed (id,
	// name and tags), and all those of an imported object.
	Unchanged []Difference `json:"unchanged,omitempty"`
}

// Verb returns the one word under which the change is listed.
func (c Change) Verb() Verb { return c.Verbs()[0] }

// Verbs returns each word under which the change is counted, the most serious first.
func (c Change) Verbs() []Verb {
	verbs := []Verb{VerbOf(c.Action)}
	if c.Updates {
		verbs = slices.Insert(verbs, 0, ToChange)
	}
	if c.ImportID != "" && c.Action != terraform.Import {
		verbs = append(verbs, ToImport)
	}
	if c.From != "" && c.Action != terraform.Move {
		verbs = append(verbs, ToMove)
	}
	return verbs
}

// Remarks returns all that is said of the change besides its verb, its address and its values.
func (c Change) Remarks() (remarks []string) {
	if c.Verb() == ToHandle {
		remarks = append(remarks, "Terraform's action is "+string(c.Action))
	}
	if c.From != "" {
		remarks = append(remarks, "moved from "+c.From)
	}
	if c.ImportID != "" {
		remarks = append(remarks, "imported from "+c.ImportID)
	}
	if c.Reason != "" {
		remarks = append(remarks, "because "+c.Reason)
	}
	if c.CreatesFirst {
		remarks = append(remarks, "the new object is created first")
	}
	if c.Note != "" {
		remarks = append(remarks, c.Note)
	}
	return remarks
}

func (c Change) String() string {
	text := string(c.Verb()) + " " + c.Address
	if remarks := c.Remarks(); len(remarks) > 0 {
		text += " (" + strings.Join(remarks, "; ") + ")"
	}
	return text
}

// DriftText says what happened to an object in Unit.Drift. It follows the address.
func (c Change) DriftText() string {
	if c.Action == terraform.Delete {
		return "was deleted outside Terraform"
	}
	return "was changed outside Terraform"
}

// Loses reports whether the change destroys an object.
func (c Change) Loses() bool { return c.Action == terraform.Replace || c.Action == terraform.Delete }

// An Invocation is one run of an action block.
type Invocation struct {
	// Address is the action's address in its unit.
	Address string `json:"address"`
	// Trigger is the resource and the event that set it off, or "" if the command line does.
	Trigger string `json:"trigger,omitempty"`
	// Attributes are the action's arguments, in After.
	Attributes []Difference `json:"attributes,omitempty"`
}

func (i Invocation) String() string {
	text := string(ToInvoke) + " " + i.Address
	if i.Trigger != "" {
		text += " (triggered by " + i.Trigger + ")"
	}
	return text
}
