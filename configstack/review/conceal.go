package review

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
	"tg/util/secret"
	"tg/util/shape"
)

// The record of a unit whose plans OpenTofu encrypts is stored with a digest in place of each secret
// string, number and key. tg has no key to encrypt with, and needs none: an apply only asks whether a
// value is the one that was reviewed. So it digests the values of its own plan, and puts back those that match.

// concealedPrefix starts each digest.
const concealedPrefix = "concealed:"

// A concealment says what a record leaves out when it is stored.
type concealment struct {
	secrets     Secrets
	isSensitive func(variable string) bool
}

// Conceal makes the record's stored form hold no secret in the clear. secrets may still gain some.
// isSensitive says of a variable whether a -var for it is a secret.
func (r *Record) Conceal(secrets Secrets, isSensitive func(variable string) bool) {
	r.concealment = &concealment{secrets, isSensitive}
}

// Concealed reports whether the record was loaded with digests in place of its secrets.
func (r *Record) Concealed() bool { return r.Salt != "" }

// stored returns the record, which may be nil, as it is written to a file.
func (r *Record) stored() *Record {
	if r == nil {
		return nil
	}
	stored := *r
	if r.Unit.Status.Broken() { // It is never applied, and may have failed before it could tell whether it is encrypted.
		stored.Options = nil
	}
	if r.concealment == nil {
		return &stored
	}
	stored.Salt = rand.Text()
	secrets := secret.Set(r.concealment.secrets)
	stored.replaceSecrets(stored.digestOf, func(address string) string {
		if secrets.In(address) {
			return stored.digestOf(cty.StringVal(address)).AsString()
		}
		return address
	})
	for name, output := range stored.Outputs {
		if output.Sensitive {
			output.Digest = r.Outputs[name].digest()
			stored.Outputs[name] = output
		}
	}
	stored.Options = replaceVars(stored.Options, func(flag terraform.Flag) terraform.Flag {
		if name, value, _ := strings.Cut(flag.Value, "="); r.concealment.isSensitive(name) || secrets.In(value) {
			return stored.concealedVar(flag)
		}
		return flag
	})
	return &stored
}

// digestOf returns what stands for a string or a number.
func (r *Record) digestOf(leaf cty.Value) cty.Value {
	return cty.StringVal(concealedPrefix + digest([]byte(r.Salt+leaf.Type().FriendlyName()+":"+secret.Text(leaf))))
}

// replaceSecrets gives the record new values for all that is secret in it. It changes nothing that a copy of the record shares.
func (r *Record) replaceSecrets(leaf func(cty.Value) cty.Value, address func(string) string) {
	within := func(object Value, names []string) Value {
		if len(names) == 0 || !shape.IsMapping(object.Get()) {
			return object
		}
		attributes := shape.Entries(object.Get())
		for _, name := range names {
			if value, present := attributes[name]; present {
				attributes[name] = replaceLeaves(value, leaf)
			}
		}
		return valueOf(cty.ObjectVal(attributes))
	}
	r.Changes, r.Invocations, r.Dropped, r.Outputs = slices.Clone(r.Changes), slices.Clone(r.Invocations), slices.Clone(r.Dropped), maps.Clone(r.Outputs)
	for i := range r.Changes {
		c := &r.Changes[i]
		c.Address, c.From, c.Before, c.After = address(c.Address), address(c.From), within(c.Before, c.Secret), within(c.After, c.Secret)
	}
	for i := range r.Invocations {
		v := &r.Invocations[i]
		v.Address, v.Trigger, v.Config = address(v.Address), address(v.Trigger), within(v.Config, v.Secret)
	}
	for i, dropped := range r.Dropped {
		r.Dropped[i] = address(dropped)
	}
	for name, output := range r.Outputs {
		if output.Sensitive {
			output.Before, output.After = valueOf(replaceLeaves(output.Before.Get(), leaf)), valueOf(replaceLeaves(output.After.Get(), leaf))
			r.Outputs[name] = output
		}
	}
}

// replaceLeaves replaces each string, number and key in an unmarked value. It leaves "" and 0, which a comparison may take for null.
func replaceLeaves(value cty.Value, leaf func(cty.Value) cty.Value) cty.Value {
	switch {
	case shape.IsMapping(value):
		entries := map[string]cty.Value{}
		for key, entry := range shape.Entries(value) {
			entries[leaf(cty.StringVal(key)).AsString()] = replaceLeaves(entry, leaf)
		}
		return cty.ObjectVal(entries)
	case shape.IsSequence(value):
		items := shape.Items(value)
		for i, item := range items {
			items[i] = replaceLeaves(item, leaf)
		}
		return cty.TupleVal(items)
	case !value.IsKnown():
		return cty.DynamicVal // Its type could name keys.
	case value.IsNull():
		return shape.Null()
	case value.Type() == cty.Bool || isEmpty(value):
		return value
	}
	return leaf(value)
}

// revealedBy returns the record with each secret put back that a plan has too. Any
// other stays a digest, which differs from all that the plan has, as the secret would.
func (r *Record) revealedBy(plan *terraform.Plan) *Record {
	if !r.Concealed() {
		return r
	}
	leaves := map[string]cty.Value{}
	learn := func(values ...cty.Value) {
		plain, _ := cty.TupleVal(values).UnmarkDeep()
		replaceLeaves(plain, func(leaf cty.Value) cty.Value {
			leaves[r.digestOf(leaf).AsString()] = leaf
			return leaf
		})
	}
	for _, change := range slices.Concat(plan.Changes, plan.Drift) {
		learn(cty.StringVal(change.Address), cty.StringVal(change.From), change.Before, change.After)
	}
	for _, invocation := range plan.Invocations {
		learn(cty.StringVal(invocation.Address), cty.StringVal(invocation.Trigger), invocation.Config)
	}
	for _, output := range plan.Outputs {
		learn(output.Before, output.After)
	}
	reads, _ := plan.DataSources() // The comparison reports an error, if it needs them.
	for address, value := range reads {
		learn(cty.StringVal(address), value)
	}
	reveal := func(leaf cty.Value) cty.Value {
		if plain, known := leaves[secret.Text(leaf)]; known {
			return plain
		}
		return leaf
	}
	revealed := *r
	revealed.replaceSecrets(reveal, func(address string) string { return reveal(cty.StringVal(address)).AsString() })
	return &revealed
}

// OutputWas reports whether an output had this unmarked value before the plan.
func (r *Record) OutputWas(name string, value cty.Value) bool {
	output := r.Outputs[name]
	if r.Concealed() && output.Sensitive {
		value = replaceLeaves(value, r.digestOf)
	}
	return terraform.Alike(value, output.Before.Get())
}

// OptionsGiven returns Options with each concealed -var put back from a command that has it too. missing names the variables of the rest.
func (r *Record) OptionsGiven(command terraform.Command) (options, missing []string) {
	if !r.Concealed() {
		return r.Options, nil
	}
	options = replaceVars(r.Options, func(flag terraform.Flag) terraform.Flag {
		for _, given := range command.Flags {
			if given.Name == "var" && r.concealedVar(given).Value == flag.Value {
				return given
			}
		}
		if name, value, _ := strings.Cut(flag.Value, "="); strings.HasPrefix(value, concealedPrefix) {
			missing = append(missing, name)
		}
		return flag
	})
	return options, missing
}

func (r *Record) concealedVar(flag terraform.Flag) terraform.Flag {
	name, value, _ := strings.Cut(flag.Value, "=")
	return terraform.Command{}.With("-var=" + name + "=" + r.digestOf(cty.StringVal(value)).AsString()).Flags[0]
}

func replaceVars(options []string, replace func(terraform.Flag) terraform.Flag) []string {
	command := terraform.Parse("plan").With(options...)
	for i, flag := range command.Flags {
		if flag.Name == "var" {
			command.Flags[i] = replace(flag)
		}
	}
	return command.Args()[1:]
}
