package config

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Secrets returns the sensitive values that the evaluation has come across so far.
func (e *Evaluation) Secrets() []cty.Value { return e.world.Secrets.Values() }

// collecting returns a function that also gives its results to World.Secrets. A value loses
// its mark when it becomes a hook's argument or a program's name, and an error may then quote it.
func (e *Evaluation) collecting(f function.Function) function.Function {
	return function.New(&function.Spec{
		Params: f.Params(),
		Type:   f.ReturnTypeForValues,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			result, err := f.Call(args)
			e.world.Secrets.Add(result)
			return result, err
		},
	})
}
