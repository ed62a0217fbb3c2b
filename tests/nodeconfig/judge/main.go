// Gives the verdicts of one Talos minor's own config code. go.mod picks the release.
//
//	judge keys MODULE   prints "PATH KEY" for each key of each kind; MODULE is the source folder
//	judge check FILE    prints what is wrong with the config, if anything
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"
)

// installed is the strictest mode: it checks the install section too.
type installed struct{}

func (installed) String() string        { return "metal" }
func (installed) RequiresInstall() bool { return true }
func (installed) InContainer() bool     { return false }

func check(file string) error {
	config, err := configloader.NewFromFile(file)
	if err != nil {
		return err
	}
	_, err = config.Validate(installed{}, validation.WithLocal())
	return err
}

func decodesItself(t reflect.Type) bool {
	_, fromYAML := reflect.PointerTo(t).MethodByName("UnmarshalYAML")
	_, fromText := reflect.PointerTo(t).MethodByName("UnmarshalText")
	return fromYAML || fromText
}

// keysOf gives false for a struct that takes any key.
func keysOf(t reflect.Type, keys map[string]reflect.Type) bool {
	for i := range t.NumField() {
		field := t.Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline"):
			if field.Type.Kind() == reflect.Map || !keysOf(field.Type, keys) {
				return false
			}
		case name == "-" || !field.IsExported():
		case name == "":
			keys[strings.ToLower(field.Name)] = field.Type
		default:
			keys[name] = field.Type
		}
	}
	return true
}

func printKeys(t reflect.Type, path string) {
	if decodesItself(t) {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		printKeys(t.Elem(), path)
	case reflect.Slice:
		printKeys(t.Elem(), path+"[]")
	case reflect.Map:
		printKeys(t.Elem(), path+".*")
	case reflect.Struct:
		keys := map[string]reflect.Type{}
		if !keysOf(t, keys) {
			return
		}
		for key, inner := range keys {
			fmt.Println(path, key)
			printKeys(inner, strings.TrimPrefix(path+"."+key, "v1alpha1."))
		}
	}
}

// Talos's registry of kinds cannot be listed, and its JSON Schema lacks some, so this tries every
// constant that may be one.
func printAllKeys(module string) error {
	var files []string
	err := filepath.WalkDir(module+"/config/types", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	printKeys(reflect.TypeOf(v1alpha1.Config{}), "v1alpha1")
	constant := regexp.MustCompile(`\w+ += "([A-Z]\w+)"`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for _, match := range constant.FindAllStringSubmatch(string(text), -1) {
			document := "apiVersion: v1alpha1\nkind: " + match[1]
			if match[1] == "VethConfig" { // The loader refuses two ends with one name.
				document += "\nname: a"
			}
			config, err := configloader.NewFromBytes([]byte(document))
			if err == nil {
				printKeys(reflect.TypeOf(config.Documents()[0]), match[1])
			} else if !strings.Contains(err.Error(), "not registered") {
				return err
			}
		}
	}
	return nil
}

func main() {
	commands := map[string]func(string) error{"keys": printAllKeys, "check": check}
	if len(os.Args) != 3 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: judge keys MODULE | judge check FILE")
		os.Exit(2)
	}
	if err := commands[os.Args[1]](os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
