package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
	"tg/util/shape"
)

// formatVersion is the version of the stored format of a Record and of a Stamp.
const formatVersion = 1

// A Record is all that is kept of one unit's plan. Like a plan file, it holds secrets.
type Record struct {
	Version int `json:"version"`
	// ID distinguishes this plan from any other plan of the same unit.
	ID   string `json:"id"`
	Unit Unit   `json:"unit"`
	// Selected is the number of units in the whole plan, on all machines.
	Selected   int  `json:"selected"`
	Propagated bool `json:"propagated"`
	// Detailed is set if tg has read the plan's JSON. Otherwise Unit lists no changes, even if there are some.
	Detailed bool `json:"detailed"`
	// Origin is the zero value if Terraform made no plan.
	Origin Origin `json:"origin"`
	// Options are the flags that chose what was planned.
	Options []string `json:"options,omitempty"`
	// PlanDigest is the digest of the plan file beside the record, if there is one.
	PlanDigest string            `json:"plan_digest,omitempty"`
	Changes    []ReviewedChange  `json:"promises,omitempty"`
	Outputs    map[string]Output `json:"outputs,omitempty"`
	// Retained lists the removed units that the whole plan, not just this unit's, leaves standing.
	Retained []Retained `json:"spared,omitempty"`
}

// An Origin holds the tool and the state that a plan was made with. The apply must use the same.
type Origin struct {
	Tool        string `json:"tool"`
	ToolVersion string `json:"tool_version"`
	// State is the state's location.
	State string `json:"state"`
}

// An Output is an output before and after the plan. Null stands for absent.
type Output struct {
	Before    Value `json:"before"`
	After     Value `json:"after"`
	Sensitive bool  `json:"sensitive,omitempty"`
}

// Change returns "" for an output that stays as it is.
func (o Output) Change() ValueChange {
	switch before, after := o.Before.Get(), o.After.Get(); {
	case !after.IsWhollyKnown():
		return Unknown
	case terraform.Alike(before, after):
		return ""
	case before.IsNull():
		return New
	case after.IsNull():
		return Removed
	}
	return Changed
}

// A Value is stored with its type and its unknowns. The zero value is null.
type Value struct{ value *cty.Value }

// valueOf returns a value for a record, without its marks.
func valueOf(value cty.Value) Value {
	value, _ = value.UnmarkDeep()
	return Value{&value}
}

// Get returns the value.
func (v Value) Get() cty.Value {
	if v.value == nil {
		return shape.Null()
	}
	return *v.value
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	packed, err := terraform.PackValue(v.Get())
	if err != nil {
		return nil, err
	}
	return json.Marshal(packed)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) error {
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	value, err := terraform.UnpackValue(packed)
	if err == nil {
		v.value = &value
	}
	return err
}

// SetPlan fills in all that comes from Terraform's plan. secrets gains those that the plan marks.
func (r *Record) SetPlan(plan *terraform.Plan, secrets Secrets) {
	for _, change := range plan.Changes {
		secrets.Add(change.Before)
		secrets.Add(change.After)
	}
	for _, output := range plan.Outputs {
		secrets.add(output.Before, output.Sensitive)
		secrets.add(output.After, output.Sensitive)
	}
	r.Detailed = true
	r.Changes, r.Outputs = nil, map[string]Output{}
	for _, change := range plan.Changes {
		r.Changes = append(r.Changes, reviewedChangeOf(change))
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Outputs)) {
		planned := plan.Outputs[name]
		sensitive := planned.Sensitive || secrets.inValue(planned.After) || secrets.inValue(planned.Before)
		output := Output{valueOf(planned.Before), valueOf(planned.After), sensitive}
		r.Outputs[name] = output
	}
	r.Unit.describe(plan, terraform.Command{}.With(r.Options...).Is("refresh-only"), secrets)
}

// decodeVersioned checks the version before it decodes the rest, so that a newer format is not reported as damage.
func decodeVersioned[T any](text []byte) (*T, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	if head.Version != formatVersion {
		return nil, fmt.Errorf("it has the format %d, and this tg reads %d", head.Version, formatVersion)
	}
	decoded := new(T)
	if err := json.Unmarshal(text, decoded); err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	return decoded, nil
}

func decodeRecord(text []byte) (*Record, error) {
	record, err := decodeVersioned[Record](text)
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(statuses(), record.Unit.Status):
		return nil, fmt.Errorf("it has the unknown status %q", record.Unit.Status)
	case record.ID == "" || record.Unit.Path != path.Clean(record.Unit.Path):
		return nil, errors.New("it is damaged (it names no plan or no unit)")
	}
	return record, nil
}

// IsReview reports whether the record, which may be nil, is of a propagating plan. An apply keeps to those.
func (r *Record) IsReview() bool { return r != nil && r.Propagated }
