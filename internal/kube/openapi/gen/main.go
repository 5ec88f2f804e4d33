// Command gen reduces the OpenAPI files of Kubernetes to the data that package
// openapi embeds. Its arguments are the module with its version, the file
// to write for type checks, and the file to write for imports.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type kind struct{ Group, Version, Kind string }

type document struct {
	Paths map[string]struct {
		Get, Post struct {
			Kind kind `json:"x-kubernetes-group-version-kind"`
		}
	}
	Components struct{ Schemas map[string]json.RawMessage }
}

// collection matches the path of a list, but not of one object, a subresource or a watch.
var collection = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v[^/]+/(namespaces/\{namespace\}/)?([a-z0-9]+)$`)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: gen MODULE@VERSION FILE DESCRIBED")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(module, target, describedTarget string) error {
	download := exec.Command("go", "mod", "download", "-json", module)
	download.Dir = os.TempDir() // Outside this module, so that go.sum stays as it is.
	answer, err := download.Output()
	if err != nil {
		return fmt.Errorf("downloading %s: %w: %s", module, err, answer)
	}
	var source struct{ Dir string }
	if err := json.Unmarshal(answer, &source); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(source.Dir, "api", "openapi-spec", "v3", "api*__v*_openapi.json"))
	if err != nil || len(files) == 0 {
		return errors.Join(err, fmt.Errorf("%s has no OpenAPI files", module))
	}
	lines, described := map[string]string{}, map[string]string{}
	for _, file := range files {
		if err := addFile(lines, described, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return errors.Join(write(target, lines), write(describedTarget, described))
}

func write(target string, lines map[string]string) error {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintf(zipper, "%s\t%s\n", key, lines[key])
	}
	if err := zipper.Close(); err != nil {
		return err
	}
	return os.WriteFile(target, out.Bytes(), 0o644)
}

func addFile(lines, described map[string]string, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	definitions := map[kind]string{}
	for name, raw := range doc.Components.Schemas {
		var whole map[string]any
		var header struct {
			Kinds []kind `json:"x-kubernetes-group-version-kind"`
		}
		if err := errors.Join(json.Unmarshal(raw, &whole), json.Unmarshal(raw, &header)); err != nil {
			return err
		}
		for _, k := range header.Kinds {
			definitions[k] = name
		}
		full, err := json.Marshal(whole)
		if err != nil {
			return err
		}
		described[name] = string(full)
		reduced, err := json.Marshal(reduce(whole))
		if err != nil {
			return err
		}
		lines[name] = string(reduced)
	}
	// A namespaced kind also has a path for all namespaces, which must not win.
	for path, operations := range doc.Paths {
		match := collection.FindStringSubmatch(path)
		for _, k := range []kind{operations.Get.Kind, operations.Post.Kind} {
			if match == nil || definitions[k] == "" {
				continue
			}
			key := strings.TrimPrefix(k.Group+"/"+k.Version, "/") + "\t" + k.Kind
			if match[1] != "" {
				lines[key] = match[2] + "\tNamespaced\t" + definitions[k]
			} else if lines[key] == "" {
				lines[key] = match[2] + "\tCluster\t" + definitions[k]
			}
		}
	}
	return nil
}

// reduce keeps the keywords that package openapi reads.
func reduce(value any) any {
	schema, ok := value.(map[string]any)
	if !ok {
		return value
	}
	out := map[string]any{}
	for key, value := range schema {
		switch key {
		case "$ref", "allOf", "type", "format", "required", "default", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string":
			out[key] = value
		case "items", "additionalProperties":
			out[key] = reduce(value)
		case "properties":
			properties, _ := value.(map[string]any)
			for name, property := range properties {
				properties[name] = reduce(property)
			}
			out[key] = properties
		}
	}
	return out
}
