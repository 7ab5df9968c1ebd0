package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers runs from the top down. A package, with the folders under it, may
// import only from its own line and from later ones.
var layers = [][]string{
	{"bench", "examples", "test"},
	{"cmd"},
	{"wire"},
	{"internal/console", "internal/connector"},
	{"internal/engine"},
	{"internal/client", "internal/pgcatalog"},
	{"checkpoint", "internal/journal"},
	{"exec"},
	{"planner"},
	{"internal/catalog"},
	{"internal/format"},
	{"internal/expr"},
	{"state"},
	{"window", "ttl"},
	{"internal/batch", "internal/disk"},
	{"sql", "internal/heap", "internal/crew"},
}

// clockless packages are given the time, so that a replay repeats their results.
var (
	clockless  = []string{"exec", "planner", "state", "ttl", "window"}
	clockReads = []string{"Now", "Since", "Until"}
)

// within reports whether a package is one of roots or lies under one.
func within(roots []string, pkg string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(roots []string) bool { return within(roots, pkg) })
}

// sourceFiles lists the module's Go files, tests aside.
func sourceFiles() (paths []string, err error) {
	err = filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != moduleRoot && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

func TestLayering(t *testing.T) {
	t.Parallel()
	paths, err := sourceFiles()
	check(t, err)
	files := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		check(t, err)
		pkg := strings.TrimPrefix(filepath.Dir(path), moduleRoot+"/")
		if layerOf(pkg) < 0 {
			t.Errorf("%s: package %s has no place among the layers", path, pkg)
		}
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			check(t, err)
			if target, ours := strings.CutPrefix(imported, "ebb/"); ours && layerOf(target) < layerOf(pkg) {
				t.Errorf("%s: %s imports %s, which lies above it", files.Position(spec.Pos()), pkg, target)
			}
		}
		if !within(clockless, pkg) {
			continue
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.SelectorExpr); ok && slices.Contains(clockReads, call.Sel.Name) {
				if owner, ok := call.X.(*ast.Ident); ok && owner.Name == "time" {
					t.Errorf("%s: %s reads the clock", files.Position(call.Pos()), pkg)
				}
			}
		}
	}
}
