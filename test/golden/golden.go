// Package golden checks the cases in a package's testdata/*.txt, each an input and
// the output that it must give. With -rewrite it saves the outputs instead.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "save the outputs of the cases in testdata")

// Format says what stands between two cases, and between a case's input and its output.
type Format struct{ BetweenCases, BeforeOutput string }

// Check runs each file as a subtest. Open is called with the file's name, and returns
// the function that answers its inputs, in order.
func (f Format) Check(t *testing.T, open func(t *testing.T, file string) func(input string) string) {
	for _, path := range paths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			answer, cases := open(t, filepath.Base(path)), f.cases(t, path)
			for i, written := range cases {
				input, want, _ := strings.Cut(written, f.BeforeOutput)
				got := answer(input)
				if cases[i] = input + f.BeforeOutput + got; got != want && !*rewrite {
					t.Errorf("%s\ngot:\n%s\nwant:\n%s", input, got, want)
				}
			}
			if *rewrite {
				if err := os.WriteFile(path, []byte(strings.Join(cases, f.BetweenCases)+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// Inputs returns the input of every case.
func (f Format) Inputs(t testing.TB) (inputs []string) {
	for _, path := range paths(t) {
		for _, written := range f.cases(t, path) {
			input, _, _ := strings.Cut(written, f.BeforeOutput)
			inputs = append(inputs, input)
		}
	}
	return inputs
}

func (f Format) cases(t testing.TB, path string) []string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(content)), f.BetweenCases)
}

func paths(t testing.TB) []string {
	found, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(found) == 0 {
		t.Fatalf("no cases in testdata: %v", err)
	}
	return found
}
