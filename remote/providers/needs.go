package providers

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"

	"tg/util"
	"tg/util/hcllimit"
)

// A need is a provider or a remote module for which an init may download a package. Needs decide only
// which inits wait for each other, so a wrong one costs at most a second download.
type need struct {
	// subject is a provider's type, or a remote module, whose providers cannot be seen before init.
	subject string
	// detail holds whatever else decides which package is downloaded, such as the version constraint.
	detail string
	module bool
}

var codeFile = util.LazyRegexp(`^[^.].*\.(tf|tofu)(\.json)?$`)

// A scanner collects the needs of a module and of the local modules that it calls.
type scanner struct {
	seen               map[string]bool
	providers, modules []need
}

func scanNeeds(dir string) (providers, modules []need) {
	s := scanner{seen: map[string]bool{}}
	s.scan(dir)
	return s.providers, s.modules
}

// scan collects the needs of the module in dir. It skips what it cannot read, because Terraform will report that.
func (s *scanner) scan(dir string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || s.seen[dir] {
		return
	}
	s.seen[dir] = true
	byLocalName := map[string]need{}
	var used []string
	for _, block := range readBlocks(dir) {
		switch block.Type {
		case "terraform":
			content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "required_providers"}}})
			for _, required := range content.Blocks {
				attributes, _ := required.Body.JustAttributes()
				for name, attribute := range attributes {
					byLocalName[name] = requirement(name, attribute.Expr)
				}
			}
		case "module":
			source := attribute(block, "source")
			if strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") {
				s.scan(filepath.Join(dir, source))
			} else {
				s.modules = append(s.modules, need{subject: source, detail: attribute(block, "version"), module: true})
			}
		case "provider":
			used = append(used, block.Labels[0])
		default:
			// With a provider argument, the name is declared elsewhere and the type's prefix says nothing.
			if expression(block, "provider") == nil {
				name, _, _ := strings.Cut(block.Labels[0], "_")
				used = append(used, name)
			}
		}
	}
	for _, name := range used {
		byLocalName[name] = cmp.Or(byLocalName[name], need{subject: name})
	}
	for _, n := range byLocalName {
		if n.subject != "terraform" { // It is built in.
			s.providers = append(s.providers, n)
		}
	}
}

func readBlocks(dir string) (blocks hcl.Blocks) {
	typed := []string{"type", "name"}
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"}, {Type: "module", LabelNames: typed[1:]}, {Type: "provider", LabelNames: typed[1:]},
		{Type: "resource", LabelNames: typed}, {Type: "data", LabelNames: typed}, {Type: "ephemeral", LabelNames: typed},
	}}
	items, _ := os.ReadDir(dir)
	for _, item := range items {
		if !codeFile().MatchString(item.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, item.Name()))
		if err != nil || hcllimit.Check(item.Name(), text) != nil {
			continue
		}
		var file *hcl.File
		if strings.HasSuffix(item.Name(), ".json") {
			file, _ = json.Parse(text, item.Name())
		} else {
			file, _ = hclsyntax.ParseConfig(text, item.Name(), hcl.InitialPos)
		}
		content, _, _ := file.Body.PartialContent(schema)
		blocks = append(blocks, content.Blocks...)
	}
	return blocks
}

func requirement(localName string, expr hcl.Expression) need {
	source, version := localName, literal(expr)
	pairs, _ := hcl.ExprMap(expr)
	for _, pair := range pairs {
		switch literal(pair.Key) {
		case "source":
			source = strings.ToLower(literal(pair.Value))
		case "version":
			version = literal(pair.Value)
		}
	}
	return need{subject: path.Base(source), detail: source + " " + version}
}

func expression(block *hcl.Block, name string) hcl.Expression {
	content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if found, ok := content.Attributes[name]; ok {
		return found.Expr
	}
	return nil
}

func attribute(block *hcl.Block, name string) string {
	if expr := expression(block, name); expr != nil {
		return literal(expr)
	}
	return ""
}
