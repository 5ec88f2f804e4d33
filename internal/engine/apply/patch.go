package apply

import (
	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// IsStatusPatch reports whether a patch is for its target's status subresource.
func IsStatusPatch(child graph.Child) bool { return child.Object["status"] != nil }

// Contribution returns the request that brings a patch to its target. The uid keeps it from creating one.
func Contribution(child graph.Child, manager string, target *kube.Object) kube.Contribution {
	body, metadata := withOwnMetadata(child.Object)
	metadata["uid"] = string(target.UID)
	return kube.Contribution{Manager: manager, Status: IsStatusPatch(child), Force: IsStatusPatch(child), Body: body}
}

// Withdrawal returns the request that takes a manager's fields off a target: an apply of its bare identity.
func Withdrawal(kind graph.Kind, manager string, status bool, target *kube.Object) kube.Contribution {
	return kube.Contribution{Manager: manager, Status: status, Body: map[string]any{
		"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind,
		"metadata": map[string]any{"name": target.Name, "uid": string(target.UID)},
	}}
}

// ComparePatch reports whether a target has exactly a patch's fields from its
// manager. The target is not ours to put a hash on, so the values are compared too.
func ComparePatch(child graph.Child, manager string, target *kube.Object) (current bool, state Fingerprint, err error) {
	var live map[string]any
	if err := target.Decode(&live); err != nil {
		return false, state, err
	}
	text := target.ContributedFields(manager)
	owned := parseFields(text)
	status, _ := field(owned, "status")
	current = coversObject(owned, child.Object, live) && coversFields(status, mapAt(child.Object, "status"), mapAt(live, "status"), nil) &&
		Dropped(text, child.Object).Empty() && hasValues(live, child.Object)
	if current {
		return true, state, nil
	}
	var liveStatus any
	if IsStatusPatch(child) {
		liveStatus = live["status"]
	}
	return false, fingerprint(live, liveStatus, child.Object, text, target.LastWriter()), nil
}

// hasValues reports whether all that is rendered is in a live value. A list may have others' items too.
func hasValues(live, rendered any) bool {
	switch rendered := rendered.(type) {
	case map[string]any:
		object, _ := live.(map[string]any)
		for key, value := range rendered {
			if !hasValues(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := live.([]any)
		for _, item := range rendered {
			for len(list) > 0 && !hasValues(list[0], item) {
				list = list[1:]
			}
			if len(list) == 0 {
				return false
			}
			list = list[1:]
		}
		return true
	default:
		return sameScalar(live, rendered)
	}
}
