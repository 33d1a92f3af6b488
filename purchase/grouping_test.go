package purchase

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry/txretrytest"
)

// The shop takes random requests of every kind in random groups, and loses every first
// attempt. It must answer and store what the model does, which takes them one at a time.
func TestAnyGroupingEqualsTheModel(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	losing := txretrytest.New(t, pool, txretrytest.Lose(1))
	editor, shop := newShop(pool, Config{}), newShop(losing.Pool, Config{})
	for _, declared := range []Declaration{{Currency: "gold"}, {Currency: "dust"}, {"gem", []Currency{"free", "paid"}}} {
		require.NoError(t, editor.Declare(t.Context(), declared))
	}
	seen := map[problem.Code]int{}
	for seed := range uint64(8) {
		g := newGame(t, editor, seed)
		for range 20 {
			g.reprice()
			group := make([]keyedRequest, 1+g.random.IntN(25))
			for i := range group {
				group[i] = g.request()
			}
			for i, outcome := range g.decide(shop, group) {
				g.check(group[i].Request, outcome)
				seen[codeOf(outcome)]++
			}
		}
		g.checkStored()
	}
	assert.Positive(t, losing.Retries())
	for _, code := range []problem.Code{
		"", problem.InsufficientFunds, problem.InsufficientItems, problem.SoldOut, problem.LimitReached, problem.PriceChanged, problem.NotOnSale,
		problem.BalanceLimit, problem.InventoryLimit, problem.AlreadyRefunded, problem.RefundExceedsPurchase, problem.GoodsConsumed,
		problem.ItemNotFound, problem.CurrencyNotFound, problem.InvalidRequest, problem.KeyReused,
	} {
		assert.Positive(t, seen[code], "the requests never led to %q", code)
	}
}

// A game is one seed's users and items, in a shop and in the model.
type game struct {
	t      *testing.T
	shop   *Shop
	seed   uint64
	random *rand.Rand
	model  model

	sent       []keyedRequest
	operations []*Operation
	purchases  []*Operation
}

type (
	money = map[Currency]Amount
	stuff = map[ItemID]Quantity
)

func (g *game) item(name string) ItemID { return ItemID(fmt.Sprint(name, g.seed)) }

func newGame(t *testing.T, shop *Shop, seed uint64) *game {
	g := &game{t: t, shop: shop, seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	potion, ore := g.item("potion"), g.item("ore")
	g.model = model{
		spends: map[string][]string{"$gold": nil, "$dust": nil, "$free": nil, "$paid": nil, "$gem": {"$free", "$paid"}},
		held:   map[UserID]tally{}, bought: map[UserID]tally{}, sold: tally{}, keys: map[string]modelKey{}, left: map[EntryID]*modelPurchase{},
		items: map[ItemID]Terms{
			potion:          {Price: new(Amount(7))},
			ore:             {Active: new(false)},
			g.item("air"):   {Price: new(Amount(0)), Currency: new(Currency("gem"))},
			g.item("relic"): {Price: new(Amount(3)), Stock: new(Quantity(9))},
			g.item("hat"):   {Price: new(Amount(2)), Currency: new(Currency("gem")), PerUserLimit: new(Quantity(4))},
			g.item("pack"):  {Cost: &Goods{Currencies: money{"gold": 5, "gem": 3}}, Contents: &Goods{money{"gold": 6, "dust": 1}, stuff{potion: 2, ore: 1}}},
			g.item("brew"):  {Cost: &Goods{money{"free": 1}, stuff{ore: 1}}, Contents: &Goods{Items: stuff{potion: 1}}, Stock: new(Quantity(5))},
		},
	}
	var edits []Edit
	for id, terms := range g.model.items {
		terms.Name = string(id)
		edits = append(edits, Edit{Item: id, Terms: terms})
	}
	_, err := shop.EditCatalogue(t.Context(), edits...)
	require.NoError(t, err)
	return g
}

// reprice now and then makes the shop's cached terms stale, and the terms of earlier purchases old.
func (g *game) reprice() {
	if g.random.IntN(4) == 0 {
		terms := Terms{Price: new(Amount(6 + g.random.IntN(3)))}
		g.model.items[g.item("potion")] = terms
		list(g.t, g.shop, g.item("potion"), terms)
	}
}

func pick[T any](g *game, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *game) request() keyedRequest {
	if len(g.sent) > 0 && g.random.IntN(10) == 0 {
		return pick(g, g.sent...)
	}
	wanted := func() CartItem {
		return CartItem{
			Item:          g.item(pick(g, "potion", "potion", "relic", "hat", "pack", "pack", "brew", "air", pick(g, "ore", "unknown", "pack"))),
			Quantity:      pick[Quantity](g, 1, 1, 2, 3),
			ExpectedPrice: pick(g, nil, nil, nil, nil, nil, nil, nil, new(Amount(7))),
		}
	}
	goods := func() Goods {
		return Goods{
			pick(g, nil, money{"gold": 4}, money{"gem": 2}, money{"gem": 1, "paid": 1}, money{"free": 1, "gold": 1}),
			pick(g, nil, stuff{g.item("potion"): 1}, stuff{g.item("ore"): 1, g.item("potion"): 2}),
		}
	}
	request := Request{User: UserID(fmt.Sprint("user", g.seed, g.random.IntN(3))), Key: Key(strconv.Itoa(g.random.IntN(1500)))}
	request.Command = pick[Command](g,
		Buy{wanted()}, Buy{wanted()}, Buy{wanted(), wanted()}, Buy{wanted(), wanted(), wanted()}, buy(g.item("air"), MaxWhole/2),
		gold(40), Credit{Currency: pick[Currency](g, "free", "paid", "gem", "tin"), Amount: 9}, Credit{Currency: "dust", Amount: MaxWhole / 3},
		Debit{Currency: pick[Currency](g, "gold", "gem"), Amount: 5}, Consume{g.item("potion"), 3}, Exchange{Take: goods(), Give: goods(), Reason: "quest"},
		Payment{Campaign: CampaignID(fmt.Sprint(len(g.sent))), Goods: Goods{money{"free": 2, "paid": 3}, stuff{g.item("ore"): 1}}},
	)
	if len(g.purchases) > 0 && g.random.IntN(5) == 0 {
		refund := Refund{purchase: pick(g, g.purchases[max(0, len(g.purchases)-6):]...)}
		if give, take := goods(), goods(); g.random.IntN(3) > 0 && give.Len() > 0 {
			refund.GiveBack, refund.TakeBack = &Goods{Currencies: give.Currencies, Items: pick(g, nil, nil, give.Items)}, pick(g, nil, &Goods{Items: take.Items})
		}
		request.User, request.Command = refund.purchase.User, refund
	}
	if request.Command.check() != nil && !slices.Contains([]string{"purchase.Debit", "purchase.Refund"}, fmt.Sprintf("%T", request.Command)) {
		return g.request()
	}
	if refund, isRefund := request.Command.(Refund); isRefund && refund.GiveBack != nil && refund.GiveBack.Len() == 0 {
		return g.request()
	}
	g.sent = append(g.sent, request.keyed())
	return request.keyed()
}

// decide replays the keys that are stored, and commits the rest as one group.
func (g *game) decide(shop *Shop, group []keyedRequest) []Outcome {
	keys := make([]keyHash, len(group))
	for i, request := range group {
		keys[i] = request.keyHash
	}
	stored, err := readOutcomes(g.t.Context(), g.shop.reads, keys)
	require.NoError(g.t, err)
	isStored := func(request keyedRequest) bool { return stored[request.keyHash].fingerprint != 0 }
	decided := decideTogether(g.t, shop, slices.DeleteFunc(slices.Clone(group), isStored))
	outcomes := make([]Outcome, len(group))
	for i, request := range group {
		if isStored(request) {
			outcomes[i] = stored[request.keyHash].replay(request)
		} else {
			outcomes[i], decided = decided[0], decided[1:]
		}
	}
	return outcomes
}

func (g *game) check(request Request, outcome Outcome) {
	var id EntryID
	if o := outcome.Operation; o != nil && !outcome.Replayed {
		if id, g.operations = o.ID, append(g.operations, o); o.Kind == KindPurchase {
			g.purchases = append(g.purchases, o)
		}
	}
	require.Equal(g.t, g.model.play(request, id), asModel(outcome), "seed %d: %s of %s", g.seed, request.Command.meaning(), request.User)
}

func (g *game) checkStored() {
	ctx := g.t.Context()
	for user, want := range g.model.held {
		balances, err := g.shop.Balances(ctx, user)
		require.NoError(g.t, err)
		stacks, err := g.shop.Inventory(ctx, user, "", 100)
		require.NoError(g.t, err)
		held := tally{}.add(tallyOf(&Goods{Currencies: balances}, 1), 1)
		for _, stack := range stacks {
			held[string(stack.Item)] = int64(stack.Quantity)
		}
		assert.Equal(g.t, want, held)

		// What is read back is what was answered.
		answered := slices.DeleteFunc(slices.Clone(g.operations), func(o *Operation) bool { return o.User != user })
		history, err := g.shop.Operations(ctx, user, EntryID{}, 1000)
		require.NoError(g.t, err)
		slices.Reverse(history)
		assert.Equal(g.t, answered, history)
	}
	require.NoError(g.t, g.shop.FoldSales(ctx))
	for id := range g.model.items {
		listing, err := g.shop.Item(ctx, id)
		require.NoError(g.t, err)
		assert.Equal(g.t, Sum(fmt.Sprint(g.model.sold[string(id)])), listing.Sold, id)
	}
	var paid, returned Amount
	for _, o := range g.operations {
		for _, line := range o.Lines {
			if line.IsMoney() && (o.Kind == KindPurchase && line.Change < 0 || o.Kind == KindRefund && line.Change > 0) {
				paid -= line.Change
			}
		}
		for _, sale := range o.Sales {
			for _, amount := range sale.Paid {
				returned += amount * map[Kind]Amount{KindPurchase: 1, KindRefund: -1}[o.Kind]
			}
		}
	}
	assert.Equal(g.t, paid, returned, "the money in lines, against that in sales")
}
