package environment

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tg/config/hclfile"
	"tg/config/tfcode"
)

// A declaration is a top-level block of plain Terraform code, or one local.
type declaration struct {
	// name is how code refers to it: "var.x", "data.a.b", "provider.aws.west". Some blocks have none.
	name string
	// kind is the block's type, or "local".
	kind string
	file *File
	at   hcl.Range
	// block is nil for a local.
	block *hclsyntax.Block

	// uses holds the names that it refers to. Some have no declaration, such as each.key.
	uses []use
	// reads are its references to modules' values, and waits are the modules that its depends_on names.
	reads, waits []Reference
	// dependsOn holds the depends_on lists that the waits come from.
	dependsOn []*hclsyntax.TupleConsExpr
	// providers holds the local names of the providers that it needs.
	providers []string
	nameCalls []hcl.Range
}

type use struct {
	name string
	at   hcl.Range
}

// labelCounts gives the number of labels for each type of block that is known by its labels.
var labelCounts = map[string]int{"variable": 1, "output": 1, "provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2}

func (p *Program) declareFile(file *File) {
	for _, attr := range file.Body.Attributes {
		p.fail(attr.NameRange, "Unsupported argument", "Terraform code has only blocks at its top.")
	}
	for _, block := range file.Body.Blocks {
		d := &declaration{kind: block.Type, file: file, at: block.Range(), block: block}
		if count, labelled := labelCounts[block.Type]; labelled && len(block.Labels) != count {
			p.fail(block.DefRange(), "Invalid block", "A %s block has %d label(s).", block.Type, count)
			continue
		}
		labels := strings.Join(block.Labels, ".")
		switch block.Type {
		case "locals":
			for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
				attr := block.Body.Attributes[name]
				p.Locals[name] = attr.Expr
				p.declare(&declaration{name: "local." + name, kind: "local", file: file, at: attr.SrcRange})
			}
			continue
		case "module":
			if diags := p.seen.declareModule(block); diags != nil {
				p.diags = append(p.diags, diags...)
				continue
			}
			d.name = "module." + labels
		case "variable":
			d.name = "var." + labels
		case "resource":
			d.name = labels
		case "data", "ephemeral", "action", "output", "check":
			d.name = block.Type + "." + labels
		case "provider":
			d.name = strings.TrimSuffix("provider."+labels+"."+tfcode.LiteralText(expression(block, "alias")), ".")
		case "terraform", "moved", "removed", "import":
		default:
			p.fail(block.DefRange(), "Cannot be split", "tg cannot tell which state a %s block belongs to.", block.Type)
			continue
		}
		p.declare(d)
	}
}

func (p *Program) declare(d *declaration) {
	if d.name != "" {
		p.diags = append(p.diags, p.seen.declare(d.name, d.at)...)
		p.named[d.name] = d
	}
	p.all = append(p.all, d)
}

// expression returns nil if the block does not set the attribute.
func expression(block *hclsyntax.Block, name string) hcl.Expression {
	if attr := block.Body.Attributes[name]; attr != nil {
		return attr.Expr
	}
	return nil
}

// moduleIn returns the module that an address of a moved, removed or import block starts in, or "".
func (d *declaration) moduleIn(attr string) string {
	if expr := expression(d.block, attr); d.name == "" && expr != nil && len(expr.Variables()) > 0 {
		if name, isModule := strings.CutPrefix(address(expr.Variables()[0], 2), "module."); isModule {
			return name
		}
	}
	return ""
}

func (p *Program) repeated(module string) bool {
	d := p.named["module."+module]
	return d != nil && (expression(d.block, "for_each") != nil || expression(d.block, "count") != nil)
}

// analyse finds what a declaration refers to. Call it only once every declaration is known.
func (p *Program) analyse(d *declaration) {
	if d.block == nil {
		p.analyseExpression(d, p.Locals[strings.TrimPrefix(d.name, "local.")])
		return
	}
	if d.kind == "provider" {
		d.providers = append(d.providers, d.block.Labels[0])
	}
	p.analyseBlock(d, d.block)
}

func (p *Program) analyseBlock(d *declaration, block *hclsyntax.Block) {
	top := block == d.block
	isResource := labelCounts[block.Type] == 2 && len(block.Labels) == 2
	if isResource && expression(block, "provider") == nil {
		name, _, _ := strings.Cut(block.Labels[0], "_")
		d.useProvider(name, block.DefRange())
	}
	for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		expr := block.Body.Attributes[name].Expr
		list, isList := expr.(*hclsyntax.TupleConsExpr)
		switch {
		case top && d.kind == "variable" && name == "type", block.Type == "lifecycle" && name == "ignore_changes": // These hold no references.
		case top && d.name == "" && (name == "from" || name == "to"):
			for _, path := range expr.Variables()[min(1, len(expr.Variables())):] { // The keys in an import's address.
				d.usePath(path)
			}
		case name == "provider" && (isResource || top && d.kind == "import"):
			d.useProviderAt(expr)
		case name == "providers" && top && d.kind == "module":
			pairs, _ := hcl.ExprMap(expr)
			for _, pair := range pairs {
				d.useProviderAt(pair.Value)
			}
		case name == "depends_on" && isList && (top || isResource):
			d.dependsOn = append(d.dependsOn, list)
			d.waits = append(d.waits, References(expr, p.repeated)...)
			for _, path := range expr.Variables() {
				d.usePath(path)
			}
		default:
			p.analyseExpression(d, expr)
		}
	}
	for _, nested := range block.Body.Blocks {
		if d.kind != "terraform" || nested.Type != "backend" && nested.Type != "required_providers" {
			p.analyseBlock(d, nested)
		}
	}
}

func (p *Program) analyseExpression(d *declaration, expr hclsyntax.Expression) {
	for _, path := range expr.Variables() {
		d.usePath(path)
	}
	d.reads = append(d.reads, References(expr, p.repeated)...)
	for _, call := range callsIn(expr) {
		if isNameFunction(call.Name) {
			d.nameCalls = append(d.nameCalls, call.Range())
		} else if strings.HasPrefix(call.Name, "provider::") {
			d.providers = append(d.providers, strings.Split(call.Name, "::")[1])
		}
	}
}

// address joins the first names of a path.
func address(path hcl.Traversal, length int) string {
	names := []string{path.RootName()}
	for _, key := range keysOf(path[1:min(length, len(path))]) {
		names = append(names, tfcode.LiteralText(key))
	}
	return strings.Join(names, ".")
}

func (d *declaration) usePath(path hcl.Traversal) {
	switch root := path.RootName(); root {
	case "module":
	case "resource":
		d.uses = append(d.uses, use{strings.TrimPrefix(address(path, 3), "resource."), path.SourceRange()})
	case "data", "ephemeral", "action":
		d.uses = append(d.uses, use{address(path, 3), path.SourceRange()})
	default:
		d.uses = append(d.uses, use{address(path, 2), path.SourceRange()})
	}
}

// useProviderAt reads aws.west, and OpenTofu's aws.by_region[local.region].
func (d *declaration) useProviderAt(expr hcl.Expression) {
	for i, path := range expr.Variables() {
		if i == 0 {
			d.useProvider(address(path, 2), expr.Range())
		} else {
			d.usePath(path)
		}
	}
	if quoted := tfcode.LiteralText(expr); quoted != "" {
		d.useProvider(quoted, expr.Range())
	}
}

func (d *declaration) useProvider(configuration string, at hcl.Range) {
	name, _, _ := strings.Cut(configuration, ".")
	d.uses = append(d.uses, use{"provider." + configuration, at})
	d.providers = append(d.providers, name)
}

func (p *Program) fail(at hcl.Range, summary, format string, args ...any) {
	diag := hclfile.Errorf(at, summary, format, args...)
	if !slices.ContainsFunc(p.diags, func(old *hcl.Diagnostic) bool {
		return old.Subject != nil && *old.Subject == at && old.Summary == summary
	}) {
		p.diags = append(p.diags, diag)
	}
}
