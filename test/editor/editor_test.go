// Package editor_test runs weft lsp as an editor does: as a program, on its standard input and output.
package editor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// listings returns the code blocks of one language in a page of the manual.
func listings(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

func framed(t *testing.T, messages ...map[string]any) *strings.Reader {
	t.Helper()
	var out strings.Builder
	for _, message := range messages {
		message["jsonrpc"] = "2.0"
		data, err := json.Marshal(message)
		require.NoError(t, err)
		fmt.Fprintf(&out, "Content-Length: %d\r\n\r\n%s", len(data), data)
	}
	return strings.NewReader(out.String())
}

func TestTheProgramSpeaksTheProtocol(t *testing.T) {
	type object = map[string]any
	document := object{"uri": "untitled:1", "text": "apiVersion: kro.run/v1alpha1\nkind: WebApp\nspec:\n  ima"}
	cmd := exec.Command(harness.Weft(t), "lsp", "--stdio", "--crds", filepath.Join(harness.Root(), "examples", "webapp"))
	cmd.Stdin = framed(t,
		object{"id": 1, "method": "textDocument/hover"},
		object{"id": 2, "method": "initialize", "params": object{}},
		object{"method": "textDocument/didOpen", "params": object{"textDocument": document}},
		object{"id": 3, "method": "textDocument/completion", "params": object{"textDocument": document, "position": object{"line": 3, "character": 5}}},
		object{"id": 4, "method": "shutdown"},
		object{"method": "exit"},
	)
	result := harness.Exec(t, cmd)
	assert.Zero(t, result.Code)
	assert.Empty(t, result.Stderr)
	assert.Regexp(t, `^Content-Length: \d+\r\n\r\n\{"id":1,"error":\{"code":-32002`, result.Stdout)
	assert.Contains(t, result.Stdout, `"newText":"image: "`)
}

func TestTheProgramEndsWithItsInput(t *testing.T) {
	for _, input := range []string{"", "hello\r\n\r\n"} {
		cmd := exec.Command(harness.Weft(t), "lsp")
		cmd.Stdin = strings.NewReader(input)
		result := harness.Exec(t, cmd)
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, "an editor starts this command")
	}
	assert.Equal(t, 2, harness.Exec(t, exec.Command(harness.Weft(t), "lsp", "--crds", "absent")).Code)
}

// Neovim gets the manual's configuration and the tutorial's files, and does what the tutorial says.
func TestTutorialInNeovim(t *testing.T) {
	nvim := harness.Tool(t, "nvim")
	if harness.Exec(t, exec.Command(nvim, "--clean", "--headless", "-c", "if has('nvim-0.11') | q | else | cq | endif")).Code != 0 {
		require.Empty(t, os.Getenv("CI"), "nvim is older than 0.11")
		t.Skip("nvim is older than 0.11")
	}
	home, work := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(harness.Weft(t), filepath.Join(home, "weft")))
	require.NoError(t, os.WriteFile(filepath.Join(home, "init.lua"), []byte(listings(t, "editors.md", "lua")[0]), 0o600))
	// The files end as the last definition, and the first instance, which has the slip.
	for _, listing := range listings(t, "tutorial.md", "yaml") {
		if name, _, _ := strings.Cut(listing[len("# "):], "\n"); name == "rgd.yaml" || strings.Contains(listing, "greting") {
			require.NoError(t, os.WriteFile(filepath.Join(work, name), []byte(listing), 0o600))
		}
	}
	script, err := os.ReadFile(filepath.Join("testdata", "tutorial.lua"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "tutorial.lua"), script, 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, nvim, "--headless", "--noplugin", "-n", "-i", "NONE", "-u", filepath.Join(home, "init.lua"), "-l", filepath.Join(home, "tutorial.lua"))
	cmd.Dir = work
	cmd.Env = append(os.Environ(), "PATH="+home+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, name := range []string{"CONFIG", "DATA", "STATE", "CACHE"} {
		cmd.Env = append(cmd.Env, "XDG_"+name+"_HOME="+home)
	}
	harness.Output(t, cmd)

	instance, err := os.ReadFile(filepath.Join(work, "instance.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(instance), "\n  welcome: Hello, world\n")
	rendered := harness.Exec(t, exec.Command(harness.Weft(t), "render", work))
	assert.Contains(t, rendered.Stdout, " Hello, world", rendered.Stderr)
}
