package retrycheck

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const ignoreDirective = "//retrycheck:ignore"

// ignores are the statements and functions that carry an ignore comment.
type ignores []ast.Node

func (nodes ignores) cover(pos token.Pos) bool {
	return slices.ContainsFunc(nodes, func(node ast.Node) bool { return node.Pos() <= pos && pos < node.End() })
}

// readIgnores also reports the comments that give no reason, which ignore nothing.
func readIgnores(pass *analysis.Pass) ignores {
	var nodes ignores
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				words := strings.Fields(comment.Text)
				if words[0] != ignoreDirective {
					continue
				}
				if len(words) == 1 || words[1] == "//" {
					pass.Reportf(comment.Pos(), "%s needs a reason: say why the effect is safe to repeat", ignoreDirective)
					continue
				}
				if node := commented(pass.Fset, file, comment, group); node != nil {
					nodes = append(nodes, node)
				}
			}
		}
	}
	return nodes
}

// commented finds the statement or function that starts on the comment's line,
// or else on the line below its group.
func commented(fset *token.FileSet, file *ast.File, comment *ast.Comment, group *ast.CommentGroup) ast.Node {
	line := func(pos token.Pos) int { return fset.Position(pos).Line }
	for node := range ast.Preorder(file) {
		switch node.(type) {
		case ast.Stmt, *ast.FuncDecl, *ast.FuncLit:
			if start := line(node.Pos()); start == line(comment.Pos()) || start == line(group.End())+1 {
				return node
			}
		}
	}
	return nil
}
