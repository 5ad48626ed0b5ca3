package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tg/util/shape"
)

// planJSON selects the parts of a tfjson.Plan that tg uses. Decoding a whole one would
// also build the configuration and two copies of every resource, and it would round the
// numbers of the prior state, which Plan.UseJSONNumber does not reach.
type planJSON struct {
	FormatVersion   string                    `json:"format_version"`
	ResourceChanges []*tfjson.ResourceChange  `json:"resource_changes"`
	ResourceDrift   []*tfjson.ResourceChange  `json:"resource_drift"`
	Relevant        []relevantJSON            `json:"relevant_attributes"`
	Invocations     []tfjson.ActionInvocation `json:"action_invocations"`
	OutputChanges   map[string]tfjson.Change  `json:"output_changes"`
	Configuration   jsontext.Value            `json:"configuration"`
	Checks          jsontext.Value            `json:"checks"`
	PlannedValues   outputsJSON               `json:"planned_values"`
	PriorState      struct {
		Values priorJSON `json:"values"`
	} `json:"prior_state"`
}

// relevantJSON is a tfjson.ResourceAttribute with its path in one piece.
type relevantJSON struct {
	Resource  string         `json:"resource"`
	Attribute jsontext.Value `json:"attribute"`
}

// outputsJSON is a tfjson.StateValues without its resources.
type outputsJSON struct {
	Outputs map[string]tfjson.StateOutput `json:"outputs"`
}

// decodePlan leaves each field that tfjson declares as interface{} as JSON text, which
// rawJSON returns. Numbers thus stay exact, and the values of the many resources that
// do not change are never decoded.
func decodePlan(text []byte) (doc *planJSON, err error) {
	keepText := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, field *any) error {
		value, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		*field = jsontext.Value(text[end-len(value) : end]) // value itself is valid only until the next read.
		return err
	})
	defer func() { // cty panics on some malformed types.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	doc = &planJSON{}
	// tfjson is written for encoding/json, which accepts its struct tag `json:"before,"`.
	lenientTags := jsonv1.ReportErrorsWithLegacySemantics(true)
	return doc, json.Unmarshal(text, doc, json.WithUnmarshalers(keepText), lenientTags, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// rawJSON returns the text that decodePlan kept for a field, or nil if the field was absent.
func rawJSON(field any) []byte {
	text, _ := field.(jsontext.Value)
	return text
}

// ParsePlan reads the output of `show -json`, from Terraform or OpenTofu. file is the
// content of the plan file, from which unknown outputs get their types; it may be nil.
func ParsePlan(text, file []byte) (*Plan, error) {
	doc, err := decodePlan(text)
	if err != nil {
		return nil, fmt.Errorf("`show -json` did not print a plan: %w", err)
	}
	// tfjson also accepts the formats 0.x, of which the first does not say what is sensitive.
	if !strings.HasPrefix(doc.FormatVersion, "1.") {
		return nil, fmt.Errorf("`show -json` printed a plan in the format %q, and tg reads 1.x", doc.FormatVersion)
	}
	plan := &Plan{FailedChecks: failedChecks(doc.Checks), configuration: doc.Configuration, data: doc.PriorState.Values.Root, Relevant: map[string][]cty.Path{}}
	var problems [4]error
	plan.Changes, problems[0] = changesOf(doc.ResourceChanges)
	plan.Drift, problems[1] = changesOf(doc.ResourceDrift)
	plan.Invocations, problems[2] = doc.invocations()
	plan.Outputs, problems[3] = doc.outputs(typedOutputs(file))
	if err := errors.Join(problems[:]...); err != nil {
		return nil, err
	}
	for _, relevant := range doc.Relevant {
		plan.Relevant[relevant.Resource] = append(plan.Relevant[relevant.Resource], pathOf(relevant.Attribute))
	}
	return plan, nil
}

// ephemeralMode is the mode of an ephemeral resource. OpenTofu lists each one in
// every plan, with the action "open", though nothing is changed or stored.
const ephemeralMode tfjson.ResourceMode = "ephemeral"

func changesOf(resources []*tfjson.ResourceChange) (changes []Change, err error) {
	for _, resource := range resources {
		if resource == nil || resource.Change == nil || len(resource.Change.Actions) == 0 {
			return nil, errors.New("`show -json` printed a resource change that has no action")
		}
		change := changeWithoutValues(resource)
		if resource.Mode == ephemeralMode || change.Action == NoOp && !change.Imports && change.From == "" {
			continue
		}
		change.Before, change.After, err = changeValuesOf(*resource.Change)
		if err != nil {
			return nil, fmt.Errorf("reading the plan for %s: %w", change.Address, err)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func changeWithoutValues(resource *tfjson.ResourceChange) Change {
	actions := resource.Change.Actions
	change := Change{
		Address: resource.Address, Deposed: resource.DeposedKey, Action: actionOf(actions),
		Reason: resource.ActionReason, Tainted: resource.ActionReason == tfjson.ActionReasonReplaceBecauseTainted,
		CreatesFirst: actions.CreateBeforeDestroy(), Forgets: len(actions) > 1 && slices.Contains(actions, tfjson.ActionForget),
	}
	if resource.PreviousAddress != resource.Address {
		change.From = resource.PreviousAddress
	}
	if importing := resource.Change.Importing; importing != nil {
		change.Imports = true
		change.ImportID = cmp.Or(importing.ID, string(rawJSON(importing.Identity)))
	}
	for _, path := range resource.Change.ReplacePaths {
		change.Forcing = append(change.Forcing, pathOf(rawJSON(path)))
	}
	return change
}

func (doc *planJSON) invocations() (invocations []Invocation, err error) {
	for _, action := range doc.Invocations {
		invocation := Invocation{Address: action.Address}
		if trigger := action.LifecycleActionTrigger; trigger != nil {
			invocation.Trigger = trigger.TriggeringResourceAddress + " " + eventName(trigger.ActionTriggerEvent)
		}
		invocation.Config, err = mergeJSON(rawJSON(action.ConfigValues), rawJSON(action.ConfigUnknown), rawJSON(action.ConfigSensitive))
		if err != nil {
			return nil, fmt.Errorf("reading the plan for %s: %w", action.Address, err)
		}
		invocations = append(invocations, invocation)
	}
	return invocations, nil
}

// eventName spells an event as the code does: a JSON plan has "AfterCreate" for after_create.
func eventName(event string) string {
	var name strings.Builder
	for i, c := range event {
		if i > 0 && unicode.IsUpper(c) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(c))
	}
	return name.String()
}

// actionOf takes every combination of actions for a replacement. Actions.Replace knows
// only the pairs of "create" with "delete", and not those with "forget".
func actionOf(actions tfjson.Actions) Action {
	if len(actions) == 1 {
		return Action(actions[0])
	}
	return Replace
}

func changeValuesOf(change tfjson.Change) (before, after cty.Value, err error) {
	before, errBefore := mergeJSON(rawJSON(change.Before), nil, rawJSON(change.BeforeSensitive))
	after, errAfter := mergeJSON(rawJSON(change.After), rawJSON(change.AfterUnknown), rawJSON(change.AfterSensitive))
	return before, after, errors.Join(errBefore, errAfter)
}

// pathOf reads a path such as ["rule", 0, "port"]. It ends before a step that is neither a
// name nor a number, as that into a set is, and so stands for the whole collection.
func pathOf(text []byte) (path cty.Path) {
	steps, _ := mergeJSON(text, nil, nil) // What cannot be read stands for the whole object.
	for _, step := range shape.Items(steps) {
		if step.Type() != cty.String && step.Type() != cty.Number {
			break
		}
		path = append(path, cty.IndexStep{Key: step})
	}
	return path
}

// outputs returns the outputs with their types where those can be had: from the JSON
// for a known value, and otherwise from fromFile, the outputs in the plan file.
func (doc *planJSON) outputs(fromFile map[string]cty.Value) (map[string]Output, error) {
	outputs := map[string]Output{}
	// With -target, the outputs that the plan does not reach are only in the prior state.
	for name, prior := range doc.PriorState.Values.Outputs {
		if value, ok := typedValue(prior); ok {
			outputs[name] = Output{Before: value, After: value, Sensitive: prior.Sensitive}
		}
	}
	for name, change := range doc.OutputChanges {
		before, after, err := changeValuesOf(change)
		if err != nil {
			return nil, fmt.Errorf("reading the plan for the output %s: %w", name, err)
		}
		output := Output{Sensitive: before.ContainsMarked() || after.ContainsMarked()}
		output.Before, _ = before.UnmarkDeep()
		output.After, _ = after.UnmarkDeep()
		if value, ok := typedValue(doc.PlannedValues.Outputs[name]); ok && Alike(value, output.After) {
			output.After = value
		} else if value, ok := fromFile[name]; ok && Alike(value, output.After) {
			output.After = value
		}
		if output.Before.IsNull() && output.After.IsNull() {
			delete(outputs, name)
		} else {
			outputs[name] = output
		}
	}
	return outputs, nil
}

// typedValue reports false for an output that is not wholly known, because the JSON gives it no type.
func typedValue(output tfjson.StateOutput) (cty.Value, bool) {
	text := rawJSON(output.Value)
	if output.Type == cty.NilType || len(text) == 0 {
		return cty.NilVal, false
	}
	value, err := ctyjson.Unmarshal(text, output.Type)
	return value, err == nil
}
