// Package hcllimit refuses HCL that is nested more deeply than any real file. HCL's
// parser is recursive, and Go cannot recover from a stack overflow.
package hcllimit

import (
	"bytes"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// MaxNesting is how deep brackets and template directives may nest.
	MaxNesting = 500
	// MaxOperators is how many operators may be chained in one expression.
	MaxOperators = 20_000
)

// Check looks at a file or an expression, in native syntax or JSON.
func Check(name string, text []byte) hcl.Diagnostics { return check(hclsyntax.LexConfig, name, text) }

// CheckTemplate looks at a template's text.
func CheckTemplate(name string, text []byte) hcl.Diagnostics {
	return check(hclsyntax.LexTemplate, name, text)
}

func check(lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics), name string, text []byte) hcl.Diagnostics {
	if len(text) <= MaxOperators && bytes.Count(text, []byte("("))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= MaxNesting {
		return nil // Most files end here, and are not scanned twice.
	}
	// Tokens take about a hundred times the memory of their text, so the start of a large file is checked first.
	const head = 256 << 10
	if len(text) > head {
		if diags := check(lex, name, text[:head]); diags != nil {
			return diags
		}
	}
	tokens, _ := lex(text, name, hcl.InitialPos)
	var g gauge
	for i, token := range tokens {
		if i > 0 && tokens[i-1].Type == hclsyntax.TokenTemplateControl {
			g.directive(string(token.Bytes))
		}
		g.take(token.Type)
		switch {
		case len(g.outer)+g.directives > MaxNesting:
			return refuse(token, "Brackets and directives may nest %d levels deep. Move the inner part to a local.", MaxNesting)
		case g.operators > MaxOperators:
			return refuse(token, "An expression may chain %d operators. Split it over several locals.", MaxOperators)
		}
	}
	return nil
}

// A gauge tracks how deep the syntax tree would be at each token.
type gauge struct {
	// operators counts those since the last comma or assignment, with those of the enclosing brackets.
	operators int
	// outer holds that count for each open bracket.
	outer      []int
	directives int
}

func (g *gauge) take(kind hclsyntax.TokenType) {
	switch kind {
	case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		if kind == hclsyntax.TokenOBrack { // It may be an index or a splat.
			g.operators++
		}
		g.outer = append(g.outer, g.operators)
	case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
		if last := len(g.outer) - 1; last >= 0 {
			g.operators, g.outer = g.outer[last], g.outer[:last]
		}
	case hclsyntax.TokenComma, hclsyntax.TokenEqual:
		g.operators = 0
		if len(g.outer) > 0 {
			g.operators = g.outer[len(g.outer)-1]
		}
	case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual,
		hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
		g.operators++
	}
}

func (g *gauge) directive(word string) {
	switch word {
	case "if", "for":
		g.directives++
	case "endif", "endfor":
		g.directives = max(0, g.directives-1)
	}
}

func refuse(token hclsyntax.Token, format string, limit int) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Nested too deeply", Detail: fmt.Sprintf(format, limit), Subject: &token.Range}}
}
