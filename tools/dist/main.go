// Dist builds the release archives in dist/. It is a program of its own so that memplan need not carry the code
// that writes man pages. Run it from the repository's root, through `make dist`.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func main() {
	version := flag.String("version", "devel", "the version in the archives' names")
	ldflags := flag.String("ldflags", "", "flags for the linker")
	platforms := flag.String("platforms", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64", "what to build")
	flag.Parse()
	if err := release("dist", *version, *ldflags, strings.Fields(*platforms)); err != nil {
		log.Fatal(err)
	}
}

func release(dir, version, ldflags string, platforms []string) error {
	date := releaseDate()
	extras, err := extraFiles(".", version, date)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		binary, err := build(goos, goarch, ldflags)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		folder := fmt.Sprintf("memplan_%s_%s_%s", version, goos, goarch)
		name, pack := folder+".tar.gz", tarball
		if goos == "windows" {
			name, pack = folder+".zip", zipped
		}
		archive, err := pack(folder, append([]file{binary}, extras...), date)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), []byte(sums.String()), 0o666)
}

// releaseDate is that of the last commit, so that building it again gives the same archives.
func releaseDate() time.Time {
	out, _ := exec.Command("git", "log", "-1", "--format=%ct").Output()
	if seconds, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now().UTC()
}

func build(goos, goarch, ldflags string) (file, error) {
	binary := file{name: "memplan", mode: 0o755}
	if goos == "windows" {
		binary.name += ".exe"
	}
	scratch, err := os.MkdirTemp("", "memplan-dist")
	if err != nil {
		return binary, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	path := filepath.Join(scratch, binary.name)
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", ldflags, "-o", path, "./cmd/memplan")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := cmd.Run(); err != nil {
		return binary, err
	}
	binary.data, err = os.ReadFile(path)
	return binary, err
}
