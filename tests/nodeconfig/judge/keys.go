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
)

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
	if t.Name() == "Unstructured" {
		fmt.Println(path, "**")
		return
	}
	if t.Kind() != reflect.Map && decodesItself(t) {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		printKeys(t.Elem(), path)
	case reflect.Slice:
		printKeys(t.Elem(), path+"[]")
	case reflect.Map:
		fmt.Println(path, "*")
		printKeys(t.Elem(), path+".*")
	case reflect.Struct:
		keys := map[string]reflect.Type{}
		if !keysOf(t, keys) {
			fmt.Println(path, "**")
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
func printAllKeys(arguments []string) error {
	module := arguments[0]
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
