// Package standin reads the documents that say what other operators would
// report. The sandbox and `weft test` both use them. The package does no I/O.
//
//	apiVersion: weft.kro.run/v1alpha1
//	kind: StandIn
//	spec:
//	  match: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster}
//	  delay: 3s
//	  status:
//	    writeService: ${metadata.name}-rw
//	    readyInstances: ${spec.instances}
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	kjson "sigs.k8s.io/json"
)

// The type of a stand-in document.
const (
	APIVersion = "weft.kro.run/v1alpha1"
	Kind       = "StandIn"
)

// StandIn plays the operator of one kind.
type StandIn struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is optional. Its name appears in messages.
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec     Spec              `json:"spec"`
}

// Spec says which objects a stand-in answers for, and with what.
type Spec struct {
	Match Match `json:"match"`
	// Delay is how long the operator takes to answer a new generation.
	Delay metav1.Duration `json:"delay,omitzero"`
	// Status is reported on the object. Its strings may hold references.
	Status map[string]any `json:"status,omitempty"`
	// Finalizer is held while the operator cleans up.
	Finalizer *Finalizer `json:"finalizer,omitempty"`
	// Secret is written along with the status, as a provider writes connection details.
	Secret *Secret `json:"secret,omitempty"`
}

// Match picks objects. Without a name it picks all of the kind.
type Match struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name,omitempty"`
}

// GroupVersionKind is the kind that m picks from.
func (m Match) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(m.APIVersion, m.Kind)
}

// Finalizer is put on each matched object, and taken off Hold after its deletion began.
type Finalizer struct {
	Name string          `json:"name"`
	Hold metav1.Duration `json:"hold,omitzero"`
}

// Secret is a Secret that the operator writes. Its strings may hold references.
type Secret struct {
	Name string `json:"name"`
	// Namespace is the object's own if empty.
	Namespace  string            `json:"namespace,omitempty"`
	StringData map[string]string `json:"stringData,omitempty"`
}

// Is reports whether a document with that apiVersion and kind is meant as a stand-in.
// A wrong version of our group counts, so that Decode can say what is wrong.
func Is(apiVersion, kind string) bool {
	return kind == Kind && strings.HasPrefix(apiVersion, "weft.kro.run/")
}

// Decode reads one document and reports all its mistakes.
func Decode(doc map[string]any) (StandIn, error) {
	var s StandIn
	raw, err := json.Marshal(doc)
	if err != nil {
		return s, err
	}
	unknown, err := kjson.UnmarshalStrict(raw, &s)
	if err != nil {
		return s, err
	}
	if s.APIVersion != APIVersion || s.Kind != Kind {
		unknown = append(unknown, fmt.Errorf("a stand-in has apiVersion %s and kind %s", APIVersion, Kind))
	}
	return s, errors.Join(append(unknown, s.Spec.Validate())...)
}

// Validate reports all mistakes in a spec that did not come from Decode.
func (s Spec) Validate() error {
	var errs []error
	refuse := func(wrong bool, message string) {
		if wrong {
			errs = append(errs, errors.New(message))
		}
	}
	_, err := schema.ParseGroupVersion(s.Match.APIVersion)
	refuse(s.Match.APIVersion == "" || err != nil, "spec.match.apiVersion: give a group and version, such as example.com/v1")
	refuse(s.Match.Kind == "", "spec.match.kind: give the kind to answer for")
	refuse(s.Delay.Duration < 0, "spec.delay: must not be negative")
	refuse(s.Status == nil && s.Finalizer == nil && s.Secret == nil, "spec: give a status, a finalizer or a secret")
	if f := s.Finalizer; f != nil {
		refuse(!strings.Contains(f.Name, "/") || len(validation.IsQualifiedName(f.Name)) > 0,
			"spec.finalizer.name: give a name such as example.com/cleanup")
		refuse(f.Hold.Duration < 0, "spec.finalizer.hold: must not be negative")
	}
	anything := func([]string) (any, bool) { return "", true }
	_, err = expand("spec.status", s.Status, anything)
	errs = append(errs, err)
	if s.Secret != nil {
		refuse(s.Secret.Name == "", "spec.secret.name: give the Secret's name")
		_, err = s.Secret.expand(anything)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Set is any number of stand-ins.
type Set []StandIn

// For returns the stand-in that answers for obj, or nil. One that names the
// object wins over one for its whole kind; among equals, the last wins.
func (set Set) For(obj map[string]any) *StandIn {
	u := unstructured.Unstructured{Object: obj}
	var best *StandIn
	for i := range set {
		m := set[i].Spec.Match
		if m.APIVersion != u.GetAPIVersion() || m.Kind != u.GetKind() {
			continue
		}
		if m.Name != "" && m.Name == u.GetName() || m.Name == "" && (best == nil || best.Spec.Match.Name == "") {
			best = &set[i]
		}
	}
	return best
}

// StatusFor returns the status to report on obj, or nil if the stand-in has none.
// The result shares nothing with obj or s.
func (s *StandIn) StatusFor(obj map[string]any) (map[string]any, error) {
	if s.Spec.Status == nil {
		return nil, nil
	}
	return expandMap("spec.status", s.Spec.Status, fieldsOf(obj))
}

// SecretFor returns the Secret to write for obj, or nil if the stand-in has none.
func (s *StandIn) SecretFor(obj map[string]any) (*Secret, error) {
	if s.Spec.Secret == nil {
		return nil, nil
	}
	secret, err := s.Spec.Secret.expand(fieldsOf(obj))
	if err != nil {
		return nil, err
	}
	if secret.Namespace == "" {
		secret.Namespace = (&unstructured.Unstructured{Object: obj}).GetNamespace()
	}
	return secret, nil
}
