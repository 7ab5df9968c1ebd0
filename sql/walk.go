package sql

import (
	"reflect"
	"slices"
)

// ColumnNames returns the names of the columns that e refers to, each once.
func ColumnNames(e Expr) (names []string) {
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch kind := v.Kind(); {
		case kind == reflect.Interface, kind == reflect.Pointer:
			walk(v.Elem())
		case kind == reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case kind != reflect.Struct:
		case v.Type() == reflect.TypeFor[ColumnRef]():
			if name := v.FieldByName("Name").String(); !slices.Contains(names, name) {
				names = append(names, name)
			}
		default:
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		}
	}
	walk(reflect.ValueOf(e))
	return names
}

// Same reports whether two expressions are written alike, wherever they stand.
func Same(a, b Expr) bool { return Synonyms(nil).Same(a, b) }

// Synonyms reports whether two references name one column, as t.a and a may.
type Synonyms func(a, b *ColumnRef) bool

// Same is like the function Same, but lets a synonym stand for a reference.
func (s Synonyms) Same(a, b Expr) bool { return s.same(reflect.ValueOf(a), reflect.ValueOf(b)) }

func (s Synonyms) same(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	if s != nil && a.Type() == reflect.TypeFor[*ColumnRef]() && s(a.Interface().(*ColumnRef), b.Interface().(*ColumnRef)) {
		return true
	}
	switch a.Kind() {
	case reflect.Interface, reflect.Pointer:
		return s.same(a.Elem(), b.Elem())
	case reflect.Slice:
		return a.Len() == b.Len() && s.sameParts(a, b, a.Len(), reflect.Value.Index)
	case reflect.Struct:
		return s.sameParts(a, b, a.NumField(), reflect.Value.Field)
	default:
		return a.Type() == reflect.TypeFor[Pos]() || a.Equal(b)
	}
}

func (s Synonyms) sameParts(a, b reflect.Value, count int, part func(reflect.Value, int) reflect.Value) bool {
	for i := range count {
		if !s.same(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
