package review

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// An IngredientKind says what sort of thing went into a plan.
type IngredientKind string

// The kinds. A download is code that is not in the checkout: a remote source, or a module that init installed.
const (
	FileIngredient      IngredientKind = "file"
	InputIngredient     IngredientKind = "input"
	GeneratedIngredient IngredientKind = "generated file"
	VariableIngredient  IngredientKind = "TF_VAR_ or -var for"
	DownloadIngredient  IngredientKind = "downloaded file"
)

// An Ingredient is one thing that a unit's plan was made from.
type Ingredient struct {
	Kind IngredientKind `json:"kind"`
	// Name is a file's path from the working directory, or an input's name.
	Name string `json:"name"`
	// Digest is "" for an ingredient that is not compared.
	Digest string `json:"digest,omitempty"`
	// Portable is the digest with the checkout's path left out, if the ingredient holds that path.
	Portable string `json:"portable,omitempty"`
	// Optional says that it may be absent on either side, as a file that a run makes is in a fresh checkout.
	Optional bool `json:"optional,omitempty"`
}

// NewIngredient digests a text. top is the top folder of the checkout, by each of its paths.
// Line ends do not count, because git may write them otherwise on another machine.
func NewIngredient(kind IngredientKind, name, text string, top []string) Ingredient {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	ingredient, portable := Ingredient{Kind: kind, Name: name, Digest: digest([]byte(text))}, text
	for _, path := range top {
		portable = strings.ReplaceAll(portable, path, "\x00")
	}
	if portable != text {
		ingredient.Portable = digest([]byte(portable))
	}
	return ingredient
}

func (i Ingredient) sameAs(other Ingredient) bool {
	return i.Digest == "" || i.Digest == other.Digest || i.Portable != "" && i.Portable == other.Portable
}

// A Fingerprint tells whether a unit's code and configuration are those that were reviewed.
type Fingerprint []Ingredient

type ingredientKey struct {
	kind IngredientKind
	name string
}

func (f Fingerprint) byKey() map[ingredientKey]Ingredient {
	all := map[ingredientKey]Ingredient{}
	for _, ingredient := range f {
		all[ingredientKey{ingredient.Kind, ingredient.Name}] = ingredient
	}
	return all
}

// Only returns the ingredients of these kinds.
func (f Fingerprint) Only(kinds ...IngredientKind) Fingerprint {
	return slices.DeleteFunc(slices.Clone(f), func(i Ingredient) bool { return !slices.Contains(kinds, i.Kind) })
}

// Ignoring returns f with the chosen ingredients no longer compared.
func (f Fingerprint) Ignoring(chosen func(Ingredient) bool) Fingerprint {
	f = slices.Clone(f)
	for i, ingredient := range f {
		if chosen(ingredient) {
			f[i] = Ingredient{Kind: ingredient.Kind, Name: ingredient.Name, Optional: true}
		}
	}
	return f
}

// AllowingFor returns f without a hold on what a run itself has changed or added. after was taken when that run had ended.
func (f Fingerprint) AllowingFor(after Fingerprint) Fingerprint {
	before, now := f.byKey(), after.byKey()
	f = slices.Clone(f)
	for _, ingredient := range after {
		if _, was := before[ingredientKey{ingredient.Kind, ingredient.Name}]; !was {
			f = append(f, ingredient)
		}
	}
	return f.Ignoring(func(i Ingredient) bool {
		key := ingredientKey{i.Kind, i.Name}
		return before[key].Digest != now[key].Digest
	})
}

// Differences says how now differs from f, with files first.
func (f Fingerprint) Differences(now Fingerprint) (differences []string) {
	reviewed, current := f.byKey(), now.byKey()
	added := slices.DeleteFunc(slices.Clone(now), func(i Ingredient) bool {
		_, known := reviewed[ingredientKey{i.Kind, i.Name}]
		return known
	})
	note := func(i Ingredient, how string) {
		differences = append(differences, fmt.Sprintf("the %s %s %s", i.Kind, i.Name, how))
	}
	for _, ingredient := range f {
		if other, present := current[ingredientKey{ingredient.Kind, ingredient.Name}]; present {
			if !ingredient.sameAs(other) {
				note(ingredient, "has changed")
			}
			continue
		}
		// A source that is named by its absolute path has another name from another checkout.
		i := slices.IndexFunc(added, func(other Ingredient) bool {
			return other.Kind == FileIngredient && path.Base(other.Name) == path.Base(ingredient.Name) && ingredient.sameAs(other)
		})
		if i >= 0 {
			added = slices.Delete(added, i, i+1)
		} else if !ingredient.Optional {
			note(ingredient, "is gone")
		}
	}
	for _, ingredient := range added {
		if !ingredient.Optional {
			note(ingredient, "is new")
		}
	}
	slices.Sort(differences)
	return differences
}

// SymbolicText spells an unmarked value for a digest, with a placeholder for each unknown.
func SymbolicText(value cty.Value) string {
	return valueText(value, func(key string) string { return key })
}
