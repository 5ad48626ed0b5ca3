package environment

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"
)

// A Block names a block of the environment's code.
type Block struct {
	Name string
	At   hcl.Range
}

// UnusedProviders returns, by type, the default providers with settings that the part's code does not use.
// Terraform would configure one that only the state still needs without those settings.
func (part *Part) UnusedProviders() (unused []Block) {
	p := part.program
	for _, d := range p.ofKind["provider"] {
		name, body := d.block.Labels[0], d.block.Body
		if len(body.Attributes)+len(body.Blocks) > 0 && expression(d.block, "alias") == nil && !part.needsProvider(name) {
			unused = append(unused, Block{cmp.Or(p.code.ProviderTypes[name], name), d.block.DefRange()})
		}
	}
	return unused
}

// FormerNames returns the names that the part's module had before: each is no longer
// declared, and a moved block leads from it to the part.
func (part *Part) FormerNames() (former []Block) {
	if part.IsRoot() { // Its moved blocks lead to no module that is left.
		return nil
	}
	for _, d := range part.own {
		if from := d.moduleIn("from"); d.kind == "moved" && from != "" && part.program.Parts[from] == nil {
			former = append(former, Block{from, d.block.DefRange()})
		}
	}
	return former
}
