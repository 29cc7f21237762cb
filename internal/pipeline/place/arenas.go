package place

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/liveness"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/planner/alloc"
	"memplan/internal/program"
	"memplan/internal/target"
	"memplan/internal/target/texture"
)

// Placement gives each buffer of a layout an address.
type Placement struct {
	Arenas  []plan.Arena
	ArenaOf []int32 // by buffer
	Offsets []int64 // by buffer
	Optimal bool
	Split   int64 // how much the arenas' bounds exceed those of their devices, because memories peak at different steps
	Pool    *plan.Pool
	Notes   []string
}

// Bytes is the sum of the arenas.
func (p *Placement) Bytes() int64 {
	return plan.SumOver(p.Arenas, func(a plan.Arena) int64 { return a.Bytes })
}

// Reserved is the part of Bytes that holds no tensor.
func (p *Placement) Reserved() int64 {
	return plan.SumOver(p.Arenas, func(a plan.Arena) int64 { return a.ReservedBytes })
}

func (p *Placement) shortfall() int64 { return plan.SumOver(p.Arenas, plan.Arena.Excess) }

// packer finds the addresses of one layout.
type packer struct {
	ctx context.Context
	*Layout
	m        *target.Machine
	progress func(planner.Progress)
}

// filling is some buffers with their offsets in one arena.
type filling struct {
	ids           []int32
	offsets       []int64
	height, bound int64
	optimal       bool
	pool          *alloc.PoolCounts
	notes         []string
}

func (l *Layout) filled(ids []int32, offsets []int64, height int64) filling {
	buffers := l.packables(ids)
	for _, s := range l.strips(ids) {
		buffers = append(buffers, s.Buffer)
	}
	bound, _ := planner.MaxLoad(buffers)
	return filling{ids: ids, offsets: offsets, height: height, bound: bound, optimal: height == bound}
}

func (l packer) addArena(p *Placement, memory target.Memory, f filling) {
	for i, id := range f.ids {
		p.ArenaOf[id], p.Offsets[id] = int32(len(p.Arenas)), f.offsets[i]
	}
	p.Arenas = append(p.Arenas, plan.Arena{
		Name: memory.Name, Bytes: f.height + memory.Reserve, Alignment: l.m.Options.Align, LowerBoundBytes: f.bound + memory.Reserve,
		Device: l.m.SpaceName(program.Space(memory.Device)), CapacityBytes: memory.Capacity, ReservedBytes: memory.Reserve,
	})
	p.Optimal = p.Optimal && f.optimal
	if f.pool != nil {
		if p.Pool == nil {
			p.Pool = new(plan.Pool)
		}
		p.Pool.Hits, p.Pool.Misses = p.Pool.Hits+f.pool.Hits, p.Pool.Misses+f.pool.Misses
	}
	p.Notes = append(p.Notes, f.notes...)
}

// extraMemory is an arena that the target file does not list, under a name that none of its memories has.
func (l packer) extraMemory(name string) target.Memory {
	for slices.ContainsFunc(l.m.Memories, func(memory target.Memory) bool { return memory.Name == name }) {
		name += "_"
	}
	return target.Memory{Name: name}
}

// place makes an arena of each memory, and then of each texture scope and of what the runtime plans apart.
func (l packer) place() (*Placement, error) {
	n := len(l.Aliases.Buffers)
	p := &Placement{ArenaOf: make([]int32, n), Offsets: make([]int64, n)}
	byDevice := make([][]int32, len(l.m.Devices))
	var textures, apart []int32
	for id := range int32(n) {
		switch space := l.Aliases.Buffers[id].Space; {
		case space == program.TextureSpace:
			textures = append(textures, id)
		case l.plansApart() && !l.inMainPlan(id):
			apart = append(apart, id)
		default:
			byDevice[space] = append(byDevice[space], id)
		}
	}
	fillings := make([][]filling, len(byDevice))
	for device, ids := range byDevice {
		var err error
		if fillings[device], err = l.fillDevice(device, ids); err != nil {
			return nil, err
		}
		if len(fillings[device]) > 1 {
			p.Split -= l.filled(ids, nil, 0).bound
			for _, f := range fillings[device] {
				p.Split += f.bound
			}
		}
	}
	p.Optimal = p.Split == 0 // else another split might need less
	for _, memory := range l.m.Memories {
		l.addArena(p, memory, fillings[memory.Device][0])
		fillings[memory.Device] = fillings[memory.Device][1:]
	}
	l.poolTextures(p, textures)
	if len(apart) > 0 {
		f, err := l.fill(apart, unlimited)
		if err != nil {
			return nil, err
		}
		memory := l.extraMemory("subgraphs")
		f.notes = append(f.notes, fmt.Sprintf("The runtime keeps sequences and the tensors of subgraphs out of its main block; the arena %q stands in for them.", memory.Name))
		l.addArena(p, memory, f)
	}
	if only := l.m.Memories[0]; len(l.m.Memories) == 1 && only.Capacity > 0 {
		for i := range p.Arenas[1:] {
			p.Arenas[i+1].Within = only.Name
		}
	}
	return p, nil
}

// plansApart reports whether subgraphs get an arena of their own. With several memories, none would be its home.
func (l packer) plansApart() bool {
	t := l.m.Target
	return t.Runtime != nil && t.Runtime.Apart && len(t.Memories) == 1
}

func (l packer) inMainPlan(id int32) bool {
	b := &l.Aliases.Buffers[id]
	var g ir.GraphID
	switch v := l.Program.Operands[b.Root].Value; {
	case v != ir.NoValue && l.m.Sizes.Infos[v].Kind == ir.TensorKind:
		g = l.m.Model.Values[v].Graph
	case v == ir.NoValue && l.Program.Steps[b.Life.Start()].Phase == "":
		g = l.m.Model.Nodes[l.Program.Steps[b.Life.Start()].Node].Graph
	default: // a sequence, or the scratch of a hand-over
		return false
	}
	return l.m.Model.Frame(g) == ir.MainGraph
}

// poolTextures uses the 2-D pool whatever the strategy, because an image cannot start inside another.
func (l packer) poolTextures(p *Placement, all []int32) {
	imageOf := func(id int32) texture.Image {
		return l.m.Textures.Images[l.Program.Operands[l.Aliases.Buffers[id].Root].Value]
	}
	for _, scope := range [...]texture.Scope{texture.Texture, texture.NHWC, texture.Weight} {
		var ids []int32
		var images []texture.Image
		for _, id := range all {
			if image := imageOf(id); image.Scope == scope {
				ids, images = append(ids, id), append(images, image)
			}
		}
		if len(ids) > 0 {
			pooled := texture.Pool(l.demand(ids).Requests, images, l.m.Options.Align)
			l.addArena(p, l.extraMemory(string(scope)), l.filled(ids, pooled.Offsets, pooled.Height))
		}
	}
}

const unlimited = planner.MaxBytes

// fill places buffers in one arena, as low as it can. If that is above room, it searches once more for room alone.
func (l packer) fill(ids []int32, room int64) (filling, error) {
	if l.m.Allocator != nil {
		return l.allocate(ids, false)
	}
	buffers, strips := l.packables(ids), l.strips(ids)
	packed, err := l.pack(buffers, strips, 0)
	if err == nil && packed.Height > room && packed.LowerBound <= room && !packed.Optimal && l.m.Options.Strategy == plan.Best {
		var again planner.Result
		if again, err = l.pack(buffers, strips, room); again.Height < packed.Height {
			packed = again
		}
	}
	return filling{ids: ids, offsets: packed.Offsets, height: packed.Height, bound: packed.LowerBound, optimal: packed.Optimal}, err
}

func (l *Layout) packables(ids []int32) []planner.Buffer {
	buffers := make([]planner.Buffer, len(ids))
	for i, id := range ids {
		buffers[i] = packable(l.Aliases.Buffers[id].Bytes, l.Aliases.Buffers[id].Life)
	}
	return buffers
}

// strips returns those of some buffers, whose ids are sorted.
func (l *Layout) strips(ids []int32) (strips []planner.Strip) {
	for _, s := range l.Aliases.Strips {
		if at, among := slices.BinarySearch(ids, s.Buffer); among {
			strips = append(strips, planner.Strip{Buffer: packable(s.Bytes, s.Life), Of: at, Above: s.Offset})
		}
	}
	return strips
}

func packable(bytes int64, life liveness.Life) planner.Buffer {
	b := planner.Buffer{Span: planner.Span{Start: int64(life.Start()), End: int64(life.End())}, Size: bytes}
	for k, span := range life[1:] {
		b.Gaps = append(b.Gaps, planner.Span{Start: int64(life[k].End), End: int64(span.Start)})
	}
	return b
}

func (l packer) pack(buffers []planner.Buffer, strips []planner.Strip, capacity int64) (planner.Result, error) {
	options := planner.Options{Capacity: capacity, Effort: l.m.Options.Effort, Progress: l.progress}
	if l.m.Options.Strategy == plan.Greedy {
		options.Strategy = planner.Greedy
	}
	packed, err := planner.PackStrips(l.ctx, buffers, strips, options)
	if errors.Is(err, planner.ErrOverflow) {
		return packed, diag.New(diag.Limit, "the arena is too large: %v", err)
	}
	return packed, err
}
