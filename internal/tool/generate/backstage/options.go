package backstage

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Options say who owns the entities and where the pull request goes.
type Options struct {
	// Owner refers to a group or user of the catalog.
	Owner string
	// Repository is HOST/OWNER/NAME, as a URL or not. If it is a host alone, the form asks for the rest.
	Repository string
	// Provider is github or gitlab. If it is empty, the host's name must tell.
	Provider string
	// Branch is the pull request's base. If it is empty, that is the repository's default.
	Branch string
	// Folder is where in the repository manifests go. If it is empty, that is the top.
	Folder string
	// Version is the one that the form writes. If it is empty, that is the storage version.
	Version string
}

// provider is how one kind of Git host is asked.
type provider struct{ action, request, link string }

// target is checked Options.
type target struct {
	Options
	provider
	host string
	// project is the owner's path and the repository's name, or empty.
	project []string
}

var (
	pathSegment = regexp.MustCompile(`^\.?\w[\w.-]*$`)
	hostName    = regexp.MustCompile(`^\w[\w.-]*(:\d+)?$`)
	entityRef   = regexp.MustCompile(`^(\w+:)?([\w.-]+/)?[\w.-]+$`)
)

// Validate says what is wrong with the options, if anything.
func (o Options) Validate() error {
	_, err := o.target()
	return err
}

func (o Options) target() (target, error) {
	t := target{Options: o}
	address := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(o.Repository, "https://"), "/"), ".git")
	if scp, ok := strings.CutPrefix(address, "git@"); ok {
		address = strings.Replace(scp, ":", "/", 1)
	}
	parts := strings.Split(address, "/")
	t.host, t.project = parts[0], parts[1:]
	t.Folder = strings.TrimSuffix(strings.TrimPrefix(o.Folder, "./"), "/")
	if t.Folder == "." {
		t.Folder = ""
	}
	switch {
	case !hostName.MatchString(t.host) || len(t.project) == 1 || !plainPath(t.project):
		// The value is not shown, since a repository's URL may hold a token.
		return t, errors.New("the repository must be HOST/OWNER/NAME, such as github.com/acme/gitops, or a host alone")
	case !entityRef.MatchString(o.Owner):
		return t, fmt.Errorf("the owner %q is not a reference to an entity, such as platform or group:default/platform", o.Owner)
	case t.Folder != "" && !plainPath(strings.Split(t.Folder, "/")):
		return t, fmt.Errorf("the folder %q must be a path within the repository, of letters, digits, dots, hyphens and underscores", o.Folder)
	case o.Branch != "" && !plainPath(strings.Split(o.Branch, "/")):
		return t, fmt.Errorf("the branch %q may hold only letters, digits, dots, hyphens, underscores and slashes", o.Branch)
	}
	switch cmp.Or(o.Provider, providerOf(t.host)) {
	case "github":
		t.provider = provider{"publish:github:pull-request", "pull request", "remoteUrl"}
		if len(t.project) > 2 {
			return t, fmt.Errorf("a repository on GitHub is %s/OWNER/NAME, with nothing after it", t.host)
		}
	case "gitlab":
		t.provider = provider{"publish:gitlab:merge-request", "merge request", "mergeRequestUrl"}
	default:
		return t, fmt.Errorf("say whether %s runs GitHub or GitLab: the provider must be github or gitlab", t.host)
	}
	return t, nil
}

func plainPath(segments []string) bool {
	return !slices.ContainsFunc(segments, func(s string) bool { return !pathSegment.MatchString(s) })
}

func providerOf(host string) string {
	for _, name := range []string{"github", "gitlab"} {
		if strings.Contains(host, name) {
			return name
		}
	}
	return ""
}

// repoURL is the repository in the form that the scaffolder's actions take.
func (t target) repoURL() string {
	if len(t.project) == 0 {
		return "${{ parameters.repoUrl }}"
	}
	last := len(t.project) - 1
	return t.host + "?" + url.Values{"owner": {strings.Join(t.project[:last], "/")}, "repo": {t.project[last]}}.Encode()
}
