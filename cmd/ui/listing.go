package ui

import (
	"fmt"
	"path"
	"strings"
	"text/tabwriter"
	"unicode"

	"tg/configstack/inspect"
)

// EntryTable shows one unit a line.
func EntryTable(entries []inspect.Entry, dependencies bool) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if dependencies {
		fmt.Fprintln(table, "Type\tPath\tDependencies")
	} else {
		fmt.Fprintln(table, "Type\tPath")
	}
	for _, entry := range entries {
		if dependencies {
			fmt.Fprintf(table, "%s\t%s\t%s\n", entry.Type, entry.Path, strings.Join(entry.Dependencies, ", "))
		} else {
			fmt.Fprintf(table, "%s\t%s\n", entry.Type, entry.Path)
		}
	}
	_ = table.Flush() // A Builder cannot fail.
	return text.String()
}

// DOT shows the graph for Graphviz, with edges from dependent to dependency.
func DOT(entries []inspect.Entry) string {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var text strings.Builder
	text.WriteString("digraph {\n")
	for _, entry := range entries {
		fmt.Fprintf(&text, "\t\"%s\" ;\n", escaper.Replace(entry.Path))
		for _, need := range entry.Dependencies {
			fmt.Fprintf(&text, "\t\"%s\" -> \"%s\";\n", escaper.Replace(entry.Path), escaper.Replace(need))
		}
	}
	return text.String() + "}\n"
}

// Mermaid shows the graph as a flowchart, with edges from dependent to dependency.
func Mermaid(entries []inspect.Entry) string {
	var nodes, edges strings.Builder
	ids := map[string]int{}
	id := func(name string) int {
		if ids[name] == 0 {
			ids[name] = len(ids) + 1
			fmt.Fprintf(&nodes, "  u%d[\"%s\"]\n", ids[name], mermaidText(name))
		}
		return ids[name]
	}
	for _, entry := range entries {
		id(entry.Path)
	}
	for _, entry := range entries {
		for _, need := range entry.Dependencies {
			fmt.Fprintf(&edges, "  u%d --> u%d\n", id(entry.Path), id(need))
		}
	}
	return "flowchart BT\n" + nodes.String() + edges.String()
}

// mermaidText writes as an entity all that Mermaid might read as syntax, HTML or Markdown.
func mermaidText(name string) string {
	var text strings.Builder
	for i, c := range name {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '/' || i > 0 && strings.ContainsRune("-.", c) {
			text.WriteRune(c)
		} else {
			fmt.Fprintf(&text, "#%d;", c)
		}
	}
	return text.String()
}

// FolderTree shows units under their folders.
func FolderTree(entries []inspect.Entry) string {
	children, known := map[string][]string{}, map[string]bool{".": true}
	for _, entry := range entries {
		for name := entry.Path; !known[name]; name = path.Dir(name) {
			known[name], children[path.Dir(name)] = true, append(children[path.Dir(name)], name)
		}
	}
	return drawTree(children, ".", path.Base)
}

// DependentsTree shows under each unit those that depend on it.
func DependentsTree(entries []inspect.Entry) string {
	children, listed := map[string][]string{}, map[string]bool{}
	for _, entry := range entries {
		listed[entry.Path] = true
	}
	for _, entry := range entries {
		isRoot := true
		for _, need := range entry.Dependencies {
			if listed[need] {
				children[need], isRoot = append(children[need], entry.Path), false
			}
		}
		if isRoot {
			children[""] = append(children[""], entry.Path)
		}
	}
	return drawTree(children, "", func(name string) string { return name })
}

// drawTree opens each name once, so a graph of many diamonds stays small.
func drawTree(children map[string][]string, root string, label func(string) string) string {
	var text strings.Builder
	text.WriteString(".\n")
	opened := map[string]bool{}
	var draw func(name, indent string)
	draw = func(name, indent string) {
		opened[name] = true
		for i, child := range children[name] {
			branch, below := "├── ", "│   "
			if i == len(children[name])-1 {
				branch, below = "╰── ", "    "
			}
			if opened[child] && len(children[child]) > 0 {
				text.WriteString(indent + branch + label(child) + " (see above)\n")
				continue
			}
			text.WriteString(indent + branch + label(child) + "\n")
			draw(child, indent+below)
		}
	}
	draw(root, "")
	return text.String()
}
