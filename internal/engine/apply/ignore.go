package apply

import (
	"fmt"
	"maps"
	"slices"

	"example.com/weft/graph"
)

// withoutFields returns an object that lacks the given fields. It shares what it did not change.
func withoutFields(object map[string]any, paths []graph.FieldPath) map[string]any {
	for _, path := range paths {
		object, _ = edit(object, nil, path, func(any, bool) (any, bool) { return nil, false }).(map[string]any)
	}
	return object
}

// withoutIgnored is like withoutFields, but also leaves out the maps that had nothing else in them.
// Such a map would pass for one that is meant to be empty.
func withoutIgnored(object map[string]any, paths []graph.FieldPath) map[string]any {
	for _, path := range paths {
		object = withoutFields(object, []graph.FieldPath{path})
		for end := len(path) - 1; end > 0 && path[end-1].Name != ""; end-- {
			// With the object as its own live side, choose is shown the parent as it now is.
			object, _ = edit(object, object, path[:end], func(parent any, exists bool) (any, bool) {
				entries, isMap := parent.(map[string]any)
				return parent, exists && (!isMap || len(entries) > 0)
			}).(map[string]any)
		}
	}
	return object
}

// withLiveFields returns an object that has the given fields as live has them.
// Leaving them out of an apply would remove those that we set at creation.
func withLiveFields(object, live map[string]any, paths []graph.FieldPath) map[string]any {
	for _, path := range paths {
		object, _ = edit(object, live, path, func(value any, exists bool) (any, bool) { return value, exists }).(map[string]any)
	}
	return object
}

// edit replaces or removes the field at path, as choose decides from the same
// field of live. An item that live lacks is being created, so it stays whole.
func edit(value, live any, path graph.FieldPath, choose func(live any, exists bool) (any, bool)) any {
	step, last := path[0], len(path) == 1
	if step.Name != "" {
		object, isObject := value.(map[string]any)
		liveObject, _ := live.(map[string]any)
		if !isObject {
			return value
		}
		liveField, exists := liveObject[step.Name]
		field, rendered := object[step.Name]
		object = maps.Clone(object)
		switch {
		case !last && rendered:
			object[step.Name] = edit(field, liveField, path[1:], choose)
		case last:
			if object[step.Name], exists = choose(liveField, exists); !exists {
				delete(object, step.Name)
			}
		}
		return object
	}

	list, _ := value.([]any)
	liveList, _ := live.([]any)
	if step.Every {
		return editEvery(value, liveList, live != nil, path, choose)
	}
	at, liveAt := find(list, step), find(liveList, step)
	if at < 0 || live != nil && liveAt < 0 && !last {
		return value
	}
	var liveItem any
	if liveAt >= 0 {
		liveItem = liveList[liveAt]
	}
	list = slices.Clone(list)
	if !last {
		list[at] = edit(list[at], liveItem, path[1:], choose)
	} else if item, exists := choose(liveItem, liveAt >= 0); exists {
		list[at] = item
	} else {
		list = slices.Delete(list, at, at+1)
	}
	return list
}

// editEvery edits each item of a list. An item with a name is matched with the
// live one by that, since others may have added items or changed the order.
func editEvery(value any, liveList []any, hasLive bool, path graph.FieldPath, choose func(live any, exists bool) (any, bool)) any {
	list, isList := value.([]any)
	if !isList {
		return value
	}
	var live any
	if hasLive {
		live = liveList
	}
	// Going backwards keeps the indexes right when items are removed.
	for n, item := range slices.Backward(list) {
		step := graph.Step{Index: n}
		if object, _ := item.(map[string]any); object["name"] != nil && isOnlyOfName(list, n) {
			step = graph.Step{Key: "name", Value: fmt.Sprint(object["name"])}
		}
		value = edit(value, live, append(graph.FieldPath{step}, path[1:]...), choose)
	}
	return value
}

func isOnlyOfName(list []any, at int) bool {
	step := graph.Step{Key: "name", Value: fmt.Sprint(list[at].(map[string]any)["name"])}
	return find(list, step) == at && find(list[at+1:], step) < 0
}

func find(list []any, step graph.Step) int {
	if step.Key == "" {
		if step.Index < len(list) {
			return step.Index
		}
		return -1
	}
	return slices.IndexFunc(list, func(item any) bool {
		object, _ := item.(map[string]any)
		key, found := object[step.Key]
		return found && fmt.Sprint(key) == step.Value
	})
}
