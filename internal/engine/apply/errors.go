package apply

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Describe names an object in a message.
func Describe(kind graph.Kind, name string) string { return kind.Kind + " " + name }

// Deleting words the wait for an object that lingers.
func Deleting(kind graph.Kind, object *kube.Object) string {
	text := Describe(kind, object.Name) + " to be deleted"
	if finalizers := kube.Finalizers(object); len(finalizers) > 0 {
		text += " (held by finalizer " + strings.Join(finalizers, ", ") + ")"
	}
	return text
}

// OwnedError says that a child's name is taken by somebody else's object.
type OwnedError struct {
	kind      graph.Kind
	live      *kube.Object
	namespace string
	// forGraph says that a Graph wants the name.
	forGraph bool
	// ofNamesake says that the object's owner differs from the one that wants it in nothing but its hub.
	ofNamesake bool
}

// OfGraph reports whether the object is a Graph's. What kro applied has only the field manager to
// show that. A child that Weft has released keeps the manager too, but is nobody's.
func (e *OwnedError) OfGraph() bool {
	return strings.HasPrefix(e.live.Applier(), kube.GraphManagerPrefix) && (e.Set() != "" || NeverApplied(e.live))
}

// Set returns the ApplySet that the object belongs to, if any.
func (e *OwnedError) Set() string { return e.live.Label(api.LabelPartOf) }

func (e *OwnedError) Error() string {
	object := Describe(e.kind, e.live.Name)
	name, namespace := e.live.Label(api.LabelInstanceName), e.live.Label(api.LabelInstanceNamespace)
	if namespace != "" && namespace != e.namespace {
		name = namespace + "/" + name
	}
	switch set := e.live.Label(api.LabelPartOf); {
	case e.ofNamesake && set != "":
		return fmt.Sprintf("%s belongs to another hub's %s of this name; choose another name, or if that hub is gone, remove the object's label %s and adopt it",
			object, e.live.Label(api.LabelInstanceKind), api.LabelPartOf)
	case e.OfGraph():
		return object + " belongs to " + strings.TrimSpace("another Graph "+name) + "; choose another name, or take it out of that Graph"
	case set == "" && e.forGraph:
		return object + " already exists, and this Graph did not create it; remove it, choose another name, or give the node adoptionPolicy: IfUnowned"
	case set == "":
		return object + " already exists, and this instance did not create it; remove it, choose another name, or have the definition set adoptionPolicy: IfUnowned"
	case name == "":
		return fmt.Sprintf("%s belongs to the ApplySet %s; remove it from there, or choose another name", object, set)
	default:
		owner := strings.TrimSpace(e.live.Label(api.LabelInstanceKind) + " " + name)
		return fmt.Sprintf("%s belongs to another instance, %s; choose another name, or delete that instance", object, owner)
	}
}

// refusedError is a request's failure in plain words.
type refusedError struct {
	text  string
	cause error
}

func (e *refusedError) Error() string { return e.text }
func (e *refusedError) Unwrap() error { return e.cause }

// Refusal words a failed request about an object. It wraps the cause.
func Refusal(verb string, ref kube.Ref, kind graph.Kind, err error) error {
	object := Describe(kind, ref.Name)
	if ref.Namespace != "" && apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces ") {
		return &refusedError{fmt.Sprintf("cannot %s %s: namespace %s does not exist", verb, object, ref.Namespace), err}
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return &refusedError{fmt.Sprintf("cannot %s %s: %s", verb, object, Reason(err)), err}
	}
	return &refusedError{fmt.Sprintf("the API server refused to %s %s: %s", verb, object, Reason(err)), err}
}

// Plain words the failure of a request as Reason does, and wraps it.
func Plain(err error) error { return &refusedError{Reason(err), err} }

// The server prints whole structs as invalid values.
var invalidStruct = regexp.MustCompile(`(?s)^Invalid value: (?:\{|\[|[\w.*&\[\]]+\{).*[}\]]: ([^"{}]+)$`)

// Reason returns the cause of a failed request. It is the same text each time,
// so that a retry does not rewrite the status.
func Reason(err error) string {
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return "no answer from the API server"
	}
	if !apierrors.IsInvalid(err) || len(Causes(err)) == 0 {
		return err.Error()
	}
	var causes []string
	for _, cause := range Causes(err) {
		if strings.Contains(cause.Message, "some validation rules were not checked") {
			continue // it comes only beside a real cause, and would sort before it
		}
		text := invalidStruct.ReplaceAllString(cause.Message, "$1")
		if cause.Type == metav1.CauseTypeForbidden {
			// A diff of the whole spec may follow. Its old side can hold a value that a Secret once had, which no pass knows to mask.
			text, _, _ = strings.Cut(text, "\n")
		}
		if cause.Field != "" && cause.Field != "<nil>" {
			text = cause.Field + ": " + text
		}
		causes = append(causes, text)
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), "; ")
}

// IsStale reports whether a write failed because the object is no longer as we saw it.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.uid:")
}

// Changed is the error for an object that changed between two of our requests.
func Changed(kind graph.Kind, object *kube.Object) error {
	return apierrors.NewConflict(kind.Resource().GroupResource(), object.Name, errors.New("it changed while it was being compared"))
}

// MayHaveHappened reports whether a write may have been stored though it failed.
func MayHaveHappened(err error) bool {
	var status apierrors.APIStatus
	return !errors.As(err, &status) || status.Status().Code >= 500
}

// IsTransient reports whether a failure is likely to go away by itself.
func IsTransient(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered || apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// Causes returns the fields that a refusal names, each with what is wrong with it.
func Causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}
