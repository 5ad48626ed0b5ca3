// Package review holds what a plan of a stack showed: the summary that people
// read, and the saved records that limit what an apply may do.
package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tg/shell/terraform"
)

// A Status is how far a unit's plan can be trusted.
type Status string

// The statuses. Mocked and Stale occur only without propagation.
const (
	Exact     Status = "exact"
	Previewed Status = "previewed"
	Deferred  Status = "deferred"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Mocked    Status = "mocked"
	Stale     Status = "stale"
)

// statuses lists them all, in the order in which they are shown.
func statuses() []Status { return []Status{Exact, Previewed, Deferred, Mocked, Stale, Failed, Skipped} }

// Planned reports whether Terraform made a plan.
func (s Status) Planned() bool { return s != Deferred && !s.Broken() }

// Broken reports whether the unit's plan failed, or was skipped because of another failure.
func (s Status) Broken() bool { return s == Failed || s == Skipped }

// A Summary is a stack's plan, by group and then by path. It holds no sensitive value.
type Summary struct {
	Units []Unit
	// Missing counts the units whose records are absent, as when a plan was spread
	// over several machines and one part was not copied here.
	Missing  int
	Retained []Retained
	// Limits are sentences on what the plan does not cover, and on what its apply will let pass.
	Limits []string
}

// A Retained is a unit that was removed from the configuration, and that the plan does not destroy.
type Retained struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// NewSummary puts the units of some records in order.
func NewSummary(records []*Record) *Summary {
	summary := &Summary{Units: []Unit{}}
	for _, record := range records {
		summary.Units = append(summary.Units, record.Unit)
		summary.Retained = record.Retained
	}
	slices.SortFunc(summary.Units, func(a, b Unit) int { return cmp.Or(a.Group-b.Group, cmp.Compare(a.Path, b.Path)) })
	return summary
}

// A Unit is one unit's part of a summary.
type Unit struct {
	Path    string   `json:"path"`
	Group   int      `json:"group"`
	Status  Status   `json:"status"`
	Destroy bool     `json:"destroy,omitempty"`
	Changes []Change `json:"changes"`
	// RemovedSince is set for a unit that is destroyed because its configuration
	// was removed. It names a commit that still has the unit.
	RemovedSince string `json:"removed_since,omitempty"`
	// Needs are the units that this one depends on, planned or not.
	Needs []string `json:"dependencies,omitempty"`
	// Outputs are this unit's outputs that change.
	Outputs []OutputChange `json:"outputs,omitempty"`
	// Upstream lists the outputs of other units that this unit reads and that
	// change. Inputs says which of its inputs they reach.
	Upstream []Upstream `json:"upstream,omitempty"`
	Inputs   []Input    `json:"inputs,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	// NotApplied says why an apply will leave this unit out, such as "prevent_destroy".
	NotApplied string `json:"not_applied,omitempty"`
}

// A Change is what happens to one object.
type Change struct {
	Address string           `json:"address"`
	Action  terraform.Action `json:"action"`
	// From is the address that it moves from.
	From string `json:"from,omitempty"`
	// Note says why the change may not be as shown.
	Note       string       `json:"note,omitempty"`
	Attributes []Difference `json:"attributes,omitempty"`
}

func (c Change) String() string {
	text := string(c.Action) + " " + c.Address
	if c.From != "" {
		text += " (from " + c.From + ")"
	}
	if c.Note != "" {
		text += " (" + c.Note + ")"
	}
	return text
}

// Loses reports whether the change destroys an object.
func (c Change) Loses() bool { return c.Action == terraform.Replace || c.Action == terraform.Delete }

// A ValueChange says what happens to an output.
type ValueChange string

// Unknown stands for any output of which a part is unknown.
const (
	Unknown ValueChange = "unknown"
	New     ValueChange = "new"
	Changed ValueChange = "changed"
	Removed ValueChange = "removed"
)

// An OutputChange is one of a unit's own outputs.
type OutputChange struct {
	Name   string      `json:"name"`
	Change ValueChange `json:"change"`
}

// AllOutputs replaces the output's name in an Upstream when not even the names of the unit's outputs are known.
const AllOutputs = "*"

// An Upstream is an output of another unit.
type Upstream struct {
	Unit   string      `json:"unit"`
	Output string      `json:"output"`
	Change ValueChange `json:"change"`
}

func (u Upstream) String() string {
	if u.Output == AllOutputs {
		return u.Unit + "'s outputs"
	}
	return u.Unit + "'s output " + u.Output
}

// An Input is an input with the upstream changes that reach it.
type Input struct {
	Name     string     `json:"name"`
	Upstream []Upstream `json:"upstream"`
}

// Counts are a plan's actions. Other is reads, imports, moves and forgotten objects.
type Counts struct{ Add, Change, Replace, Destroy, Other int }

// Count adds up the changes of some units.
func Count(units ...Unit) (counts Counts) {
	for _, unit := range units {
		for _, change := range unit.Changes {
			switch change.Action {
			case terraform.Create:
				counts.Add++
			case terraform.Update:
				counts.Change++
			case terraform.Replace:
				counts.Replace++
			case terraform.Delete:
				counts.Destroy++
			default:
				counts.Other++
			}
		}
	}
	return counts
}

func (c Counts) String() string {
	text := fmt.Sprintf("%d to add, %d to change, %d to replace, %d to destroy", c.Add, c.Change, c.Replace, c.Destroy)
	if c.Other > 0 {
		text += fmt.Sprintf(", %d to read, import, move or forget", c.Other)
	}
	return text
}

// Quiet reports whether there is surely nothing to do in the unit.
func (u Unit) Quiet() bool {
	return (u.Status == Exact || u.Status == Previewed) && len(u.Changes) == 0 && len(u.Outputs) == 0
}

// Why explains the unit's status in one line.
func (u Unit) Why() string {
	const most = 3
	if u.Reason != "" {
		return u.Reason
	}
	if u.RemovedSince != "" {
		return "the unit was removed"
	}
	var causes []string
	for _, upstream := range u.Upstream[:min(most, len(u.Upstream))] {
		causes = append(causes, fmt.Sprintf("%s.%s %s", upstream.Unit, upstream.Output, upstream.Change))
	}
	if len(u.Upstream) > most {
		causes = append(causes, fmt.Sprintf("and %d more", len(u.Upstream)-most))
	}
	if len(causes) == 0 && len(u.Changes) == 0 && len(u.Outputs) > 0 {
		return "only outputs change"
	}
	return strings.Join(causes, ", ")
}

// Caveats returns a sentence for each thing that the totals do not count.
func (s *Summary) Caveats() (caveats []string) {
	count := map[Status]int{}
	for _, unit := range s.Units {
		count[unit.Status]++
	}
	const most = 20
	for i, retained := range s.Retained {
		if i == most {
			caveats = append(caveats, fmt.Sprintf("%d more removed unit(s) are not destroyed.", len(s.Retained)-most))
			break
		}
		caveats = append(caveats, OneLine(fmt.Sprintf("%s was removed, and is not destroyed: %s.", retained.Path, retained.Reason)))
	}
	if s.Missing > 0 {
		caveats = append(caveats, fmt.Sprintf("%d unit(s) of this plan have no record here, so it is incomplete.", s.Missing))
	}
	if n := count[Failed] + count[Skipped]; n > 0 {
		caveats = append(caveats, fmt.Sprintf("%d unit(s) failed or were skipped, so this plan is incomplete.", n))
	}
	if n := count[Deferred]; n > 0 {
		caveats = append(caveats, fmt.Sprintf("%d unit(s) cannot be planned until their dependencies are applied, and are not counted.", n))
	}
	if n := count[Mocked] + count[Stale]; n > 0 {
		caveats = append(caveats, fmt.Sprintf("%d unit(s) were planned against mocks or outputs that are about to change. Use --propagate for the true plan.", n))
	}
	return append(caveats, s.Limits...)
}

// ListOf names changes for a message.
func ListOf(changes []Upstream) string {
	var names []string
	for _, change := range changes {
		names = append(names, change.String())
	}
	return strings.Join(names, " and ")
}
