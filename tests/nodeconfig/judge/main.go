// Gives the verdicts of one Talos minor's own config code.
//
//	judge keys MODULE        prints "PATH KEY" for each key of each kind; MODULE is the source folder
//	judge check FILE         prints what is wrong with the config, if anything
//	judge meaning FILE       prints each setting as Talos's controllers get it
//	judge patch FILE PATCH   prints the patched config
//	judge generate CONTRACT ROLE KUBERNETES SECRETS
//	                         prints a new config
package main

import (
	"fmt"
	"os"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"
)

// installed is the strictest mode: it checks the install section too.
type installed struct{}

func (installed) String() string        { return "metal" }
func (installed) RequiresInstall() bool { return true }
func (installed) InContainer() bool     { return false }

func check(arguments []string) error {
	loaded, err := configloader.NewFromFile(arguments[0])
	if err != nil {
		return err
	}
	_, err = loaded.Validate(installed{}, validation.WithLocal())
	return err
}

func printConfig(made config.Provider, err error) error {
	if err != nil {
		return err
	}
	text, err := made.EncodeString(encoder.WithComments(encoder.CommentsDisabled))
	fmt.Print(text)
	return err
}

func printPatched(arguments []string) error {
	loaded, err := configloader.NewFromFile(arguments[0])
	if err != nil {
		return err
	}
	patches, err := configpatcher.LoadPatches([]string{"@" + arguments[1]})
	if err != nil {
		return err
	}
	patched, err := configpatcher.Apply(configpatcher.WithConfig(loaded), patches)
	if err != nil {
		return err
	}
	return printConfig(patched.Config())
}

func printGenerated(arguments []string) error {
	contract, err := config.ParseContractFromVersion(arguments[0])
	if err != nil {
		return err
	}
	role, err := machine.ParseType(arguments[1])
	if err != nil {
		return err
	}
	bundle, err := secrets.LoadBundle(arguments[3])
	if err != nil {
		return err
	}
	input, err := generate.NewInput("c", "https://10.0.0.2:6443", arguments[2],
		generate.WithVersionContract(contract), generate.WithSecretsBundle(bundle),
		generate.WithClusterDiscovery(true), generate.WithInstallDisk("/dev/sda"),
		generate.WithInstallImage("installer"))
	if err != nil {
		return err
	}
	return printConfig(input.Config(role))
}

func main() {
	commands := map[string]struct {
		arguments int
		run       func([]string) error
	}{
		"keys":     {1, printAllKeys},
		"check":    {1, check},
		"meaning":  {1, printMeaning},
		"patch":    {2, printPatched},
		"generate": {4, printGenerated},
	}
	if len(os.Args) < 3 || commands[os.Args[1]].arguments != len(os.Args)-2 {
		fmt.Fprintln(os.Stderr, "usage: see the top of main.go")
		os.Exit(2)
	}
	if err := commands[os.Args[1]].run(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
