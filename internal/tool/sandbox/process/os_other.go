//go:build !unix

package process

import (
	"errors"
	"os"
	"os/exec"
)

// Detach does nothing here. This file lets the commands that start no server build on Windows.
func Detach(*exec.Cmd) {}

func lock(*os.File) error { return errors.New("this needs Linux or macOS") }
