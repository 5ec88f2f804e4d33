package graph

// subject is an object that exists, with the item that made or found it.
type subject struct {
	item   *item
	object map[string]any
	// current is unset for a child that is not as rendered, whose readiness says nothing.
	current bool
}

func (o subject) metadata(field string) string {
	metadata, _ := o.object["metadata"].(map[string]any)
	text, _ := metadata[field].(string)
	return text
}

// judge takes in the Cluster's answers for a resource, and decides whether it is ready.
func (w *walk) judge(n *node) {
	s := w.state(n)
	if s.excluded {
		s.readyAt = ""
		return
	}
	if s.obstacle == nil {
		if n.writes() {
			w.takeChildren(n, s)
		} else if n.Role == RoleReference {
			w.takeReference(n, s)
		}
		if n.Role != RolePatch && !w.isWindingDown(n) {
			w.judgeReadiness(n, s)
		}
	}
	if s.heldBy != nil && !w.isWindingDown(n) && (s.obstacle == nil || s.obstacle.severity() == 1 && s.obstacle.on == nil) {
		s.obstacle = waitOn(s.heldBy)
	}
	if stop := s.obstacle; n.Hook && stop != nil && stop.on != nil && w.isWindingDown(stop.on) && w.state(stop.on).missing {
		s.obstacle = &obstacle{on: stop.on, message: stop.message + ", which does not exist"}
	}
}

func (w *walk) takeChildren(n *node, s *state) {
	s.applied = true
	s.subjects = make([]subject, 0, len(s.items))
	objects := make([]map[string]any, 0, len(s.items))
	for i := range s.items {
		it := &s.items[i]
		stop, object := it.obstacle, it.observed.Object
		if stop == nil && (it.observed.Behind || object == nil) {
			stop = w.behind(it)
		}
		s.obstacle, s.applied = worse(s.obstacle, stop), s.applied && stop == nil
		if n.Role == RolePatch && stop == nil {
			s.ready++
		}
		if object == nil || n.Role == RolePatch {
			continue
		}
		if n.read || len(n.readyWhen)+len(n.failedWhen) > 0 {
			object = withDroppedFields(object, it.child, isEmpty)
		}
		objects, s.subjects = append(objects, object), append(s.subjects, subject{item: it, object: object, current: stop == nil})
	}
	if len(objects) == len(s.items) {
		s.value = valueOf(n, objects)
	}
	// It will not be made any more, so a hook can ask present() about it.
	s.missing = w.isWindingDown(n) && !n.Collection && len(objects) == 0 && s.items[0].obstacle == nil
}

func (w *walk) behind(it *item) *obstacle {
	var stop *obstacle
	switch name := w.describe(it.identity); {
	case it.observed.Why != "":
		stop = &obstacle{message: it.observed.Why}
	case it.observed.Object != nil:
		stop = wait("%s to be updated", name)
	case it.child.Patch:
		stop = wait("%s to exist", name)
	default:
		stop = wait("%s to be created", name)
	}
	stop.reason = it.observed.Reason
	return stop
}

func (w *walk) takeReference(n *node, s *state) {
	it := &s.items[0]
	switch {
	case it.obstacle != nil:
		s.obstacle = it.obstacle
	case len(it.found) == 0 && !n.Collection:
		s.missing = true
		s.obstacle = wait("%s to exist", w.describe(it.identity))
	default:
		s.value, s.objects = valueOf(n, it.found), len(it.found)
		s.subjects = make([]subject, len(it.found))
		for i, object := range it.found {
			s.subjects[i] = subject{item: it, object: object, current: true}
		}
	}
}

func valueOf(n *node, objects []map[string]any) any {
	if !n.Collection {
		return objects[0]
	}
	list := make([]any, len(objects))
	for i, object := range objects {
		list[i] = object
	}
	return list
}
