package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
)

// Talos's controllers know a config only through these interfaces, whatever its layout.
func printMeaning(arguments []string) error {
	loaded, err := configloader.NewFromFile(arguments[0])
	if err != nil {
		return err
	}
	var settings config.Config = loaded
	printAnswers("", reflect.ValueOf(&settings).Elem())
	return nil
}

func isSettings(t reflect.Type) bool {
	return t.Kind() == reflect.Interface && t.NumMethod() > 0
}

func printAnswers(path string, value reflect.Value) {
	switch {
	case isSettings(value.Type()):
		for i := 0; !value.IsNil() && i < value.NumMethod(); i++ {
			method := value.Type().Method(i)
			if method.Type.NumIn() == 0 && method.Type.NumOut() > 0 {
				printAnswer(strings.TrimPrefix(path+"."+method.Name, "."), value.Method(i))
			}
		}
	case value.Kind() == reflect.Slice && isSettings(value.Type().Elem()):
		for i := range value.Len() {
			printAnswers(fmt.Sprintf("%s[%d]", path, i), value.Index(i))
		}
	case !value.IsZero():
		text, err := json.Marshal(value.Interface())
		if err != nil || string(text) == "{}" && value.Kind() == reflect.Struct {
			text = fmt.Append(nil, value.Interface())
		}
		if string(text) != "{}" && string(text) != "[]" {
			fmt.Printf("%s = %s\n", path, text)
		}
	}
}

func printAnswer(path string, method reflect.Value) {
	// Some of them cannot be asked of a section that is absent.
	defer func() { _ = recover() }()
	printAnswers(path, method.Call(nil)[0])
}
