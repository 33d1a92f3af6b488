openapi: 3.0.3
info:
  title: purchased
  version: '1'
  description: >-
    A game's purchase service. Bodies are JSON whatever the Content-Type says, of at most 64 KiB;
    an unknown or repeated field, trailing data or a wrong type is a 400. After a 503 or no answer,
    send the same request again with the same Idempotency-Key.
  license: {name: MIT}
paths:
  /purchase:
    post:
      operationId: purchase
      summary: Buy an item or a cart, all or nothing
      description: >-
        404 item_not_found. 409 not_on_sale, price_changed, sold_out, limit_reached, insufficient_funds, insufficient_items, balance_limit, inventory_limit.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/PurchaseRequest'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Purchase'}}}
        default: {$ref: '#/components/responses/Problem'}
  /purchases/{purchase_id}:
    get:
      operationId: getPurchase
      summary: A purchase, with its refunds
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/PurchaseID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Purchase'}}}
        default: {$ref: '#/components/responses/Problem'}
  /purchases/{purchase_id}/refund:
    post:
      operationId: refundPurchase
      summary: Refund a purchase or a part of it, on the terms of the purchase
      description: >-
        Stock and the user's limit come back once all of it is reversed. 404 purchase_not_found. 409 already_refunded, refund_exceeds_purchase, goods_consumed, balance_limit.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/PurchaseID'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RefundRequest'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Refund'}}}
        default: {$ref: '#/components/responses/Problem'}
  /purchases/{purchase_id}/trail:
    get:
      operationId: getTrail
      summary: All that happened to a purchase
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/PurchaseID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Trail'}}}
        default: {$ref: '#/components/responses/Problem'}
  /items:
    get:
      operationId: listItems
      summary: The catalogue, by id
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /items/{item_id}:
    get:
      operationId: getItem
      summary: One item
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/ItemID'
      responses:
        '200':
          description: OK
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Item'}}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putItem
      summary: Add an item or replace its terms
      description: >-
        It takes the body that GET gave. A field may be left out only while it has its default; null resets one. 404 item_not_found, currency_not_found. 409 field_omitted, currency_fixed, stock_below_sold. 412 version_changed.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/ItemID'
        - $ref: '#/components/parameters/IfMatch'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ItemRequest'}}}
      responses:
        '200':
          description: OK
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Item'}}}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: patchItem
      summary: Change some of an item's terms
      description: >-
        A JSON merge patch (RFC 7396). Its codes are those of PUT.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/ItemID'
        - $ref: '#/components/parameters/IfMatch'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ItemRequest'}}}
      responses:
        '200':
          description: OK
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Item'}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteItem
      summary: Delete an item that nobody ever bought or held
      description: >-
        404 item_not_found. 409 item_in_use. 412 version_changed.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/ItemID'
        - $ref: '#/components/parameters/IfMatch'
      responses:
        '204':
          description: OK
        default: {$ref: '#/components/responses/Problem'}
  /catalogue.csv:
    get:
      operationId: exportCatalogue
      summary: The catalogue, for a spreadsheet
      security: [{operator: []}]
      responses:
        '200':
          description: OK
          content: {text/csv: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}
  /catalogue:
    post:
      operationId: applyCatalogue
      summary: Apply a spreadsheet to the catalogue, all or nothing
      description: >-
        Items and columns that the file leaves out stay as they are. 400 invalid_catalogue, which names the line and the column. 409 currency_fixed, stock_below_sold. 412 version_changed.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/DryRun'
        - $ref: '#/components/parameters/FileZone'
        - $ref: '#/components/parameters/FileEncoding'
      requestBody:
        required: true
        content: {text/csv: {schema: {type: string}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/CatalogueChanges'}}}
        default: {$ref: '#/components/responses/Problem'}
  /currencies:
    get:
      operationId: listCurrencies
      summary: The declared currencies, by name
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/CurrencyPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /currencies/{currency}:
    put:
      operationId: putCurrency
      summary: Declare a currency
      description: >-
        Once any is declared, every route refuses an undeclared one with 404 currency_not_found. Those in use or named in spends count as declared. 409 currency_in_use.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CurrencyID'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/CurrencyRequest'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Currency'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/shop:
    get:
      operationId: listOffers
      summary: What is on sale now, with what is left of this user's limits
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/OfferPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/operations:
    post:
      operationId: createOperation
      summary: Take some goods and give others, all or nothing
      description: >-
        What is given cannot pay for what is taken. 404 item_not_found. 409 insufficient_funds, insufficient_items, balance_limit, inventory_limit.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/OperationRequest'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Operation'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/credits:
    post:
      operationId: credit
      summary: Add money
      description: >-
        409 balance_limit.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Adjustment'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Entry'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/debits:
    post:
      operationId: debit
      summary: Take money away
      description: >-
        The reason is required. 409 insufficient_funds.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Adjustment'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Entry'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/consumptions:
    post:
      operationId: consume
      summary: Use goods up
      description: >-
        409 insufficient_items.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Consumption'}}}
      responses:
        '201':
          description: Done, now or by an earlier request with this key.
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Entry'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/wallet:
    get:
      operationId: getWallet
      summary: Balances
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Wallet'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/inventory:
    get:
      operationId: listInventory
      summary: Goods held, by item id
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/StackPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/ledger:
    get:
      operationId: listLedger
      summary: Every movement of money or goods, newest first
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/EntryPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/purchases:
    get:
      operationId: listPurchases
      summary: Purchases, newest first
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/KeyFilter'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/PurchasePage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail:
    get:
      operationId: listMail
      summary: The mailbox, newest first
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - {name: state, in: query, description: Only such mail., schema: {type: string, enum: [unread, claimable]}}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/MailPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail/summary:
    get:
      operationId: getMailSummary
      summary: Count unread and claimable mail
      description: Its time does not grow with the number of receipts.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/MailSummary'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail/claim:
    post:
      operationId: claimAllMail
      summary: Claim all that is claimable
      description: Takes the oldest 500 rewards. The same key gets the same answer, and claims no later reward.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200':
          description: OK
          headers: {Idempotent-Replayed: {$ref: '#/components/headers/Replayed'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Claims'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail/{mail_id}:
    delete:
      operationId: deleteMail
      summary: Delete a mail for good
      description: Succeeds again for a deleted mail. 404 mail_not_found. 409 mail_claimable.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/MailID'
      responses:
        '204': {description: Deleted}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail/{mail_id}/read:
    post:
      operationId: readMail
      summary: Mark a mail as read
      description: Keeps the first read_at. 404 mail_not_found.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/MailID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Mail'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/mail/{mail_id}/claim:
    post:
      operationId: claimMail
      summary: Claim the reward attached to a mail
      description: >-
        Pays once, answers the same every time, and needs no key. 404 mail_not_found. 409 mail_expired, mail_recalled, nothing_to_claim, balance_limit, inventory_limit.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
        - $ref: '#/components/parameters/MailID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}
        default: {$ref: '#/components/responses/Problem'}
  /users/{user_id}/contact:
    put:
      operationId: putContact
      summary: Set the address for e-mail receipts, and the locale of receipts
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/UserID'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ContactChange'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Contact'}}}
        default: {$ref: '#/components/responses/Problem'}
  /sales:
    get:
      operationId: getSales
      summary: Sales from the counters, by the day of the purchase
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/From'
        - $ref: '#/components/parameters/To'
        - $ref: '#/components/parameters/Zone'
        - $ref: '#/components/parameters/ItemFilter'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Sales'}}}
        default: {$ref: '#/components/responses/Problem'}
  /sales/items:
    get:
      operationId: listItemSales
      summary: Sales by day, item and currency
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/From'
        - $ref: '#/components/parameters/To'
        - $ref: '#/components/parameters/Zone'
        - $ref: '#/components/parameters/ItemFilter'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemFiguresPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /balances:
    get:
      operationId: listBalances
      summary: What all users held of each currency, by day
      description: 503 reports_behind, while the ledger of an upgraded shop is being summed.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/From'
        - $ref: '#/components/parameters/To'
        - $ref: '#/components/parameters/Zone'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DayBalancePage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /sales.csv:
    get:
      operationId: exportSales
      summary: Sales by day, item and currency, for a spreadsheet
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/From'
        - $ref: '#/components/parameters/To'
        - $ref: '#/components/parameters/Zone'
        - $ref: '#/components/parameters/ItemFilter'
      responses:
        '200':
          description: OK
          content: {text/csv: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}
  /ledger.csv:
    get:
      operationId: exportLedger
      summary: The ledger of all users, oldest first, streamed
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/From'
        - $ref: '#/components/parameters/To'
        - $ref: '#/components/parameters/Zone'
      responses:
        '200':
          description: OK
          content: {text/csv: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns:
    get:
      operationId: listCampaigns
      summary: Campaigns
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/CampaignPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}:
    get:
      operationId: getCampaign
      summary: A campaign and its progress
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putCampaign
      summary: Create a campaign or change a draft
      description: >-
        Once it has started, other content is 409 campaign_started.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/CampaignRequest'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/recipients:
    post:
      operationId: addRecipients
      summary: Add recipients from a CSV or TSV file
      description: >-
        All or nothing: 400 invalid_recipients names the lines at fault. At most 10 million recipients and 1 GiB.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
        - $ref: '#/components/parameters/Column'
        - {name: encoding, in: query, description: 'The encoding of a file that is not UTF-8, such as euc-kr.', schema: {type: string}}
        - {name: all_players, in: query, description: 'Make every known player the whole list. Send no file.', schema: {type: boolean, default: false}}
        - {name: replace, in: query, description: Make the file the whole list of a draft., schema: {type: boolean, default: false}}
      requestBody:
        content: {text/csv: {schema: {type: string, format: binary}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Upload'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/start:
    post:
      operationId: startCampaign
      summary: Start or resume delivery
      description: 404 campaign_not_found. 409 no_recipients, unknown_recipients, campaign_changed, campaign_cancelled, campaign_expired.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
        - {name: allow_new_users, in: query, description: Start a draft although its list has ids never seen before., schema: {type: boolean, default: false}}
        - {name: version, in: query, description: The version that was previewed. Any other is campaign_changed., schema: {type: integer, format: int64, minimum: 1}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/pause:
    post:
      operationId: pauseCampaign
      summary: Pause delivery
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/cancel:
    post:
      operationId: cancelCampaign
      summary: Stop for good, and recall unclaimed rewards
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/retry:
    post:
      operationId: retryCampaign
      summary: Try the failed recipients again
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Campaign'}}}
        default: {$ref: '#/components/responses/Problem'}
  /campaigns/{campaign_id}/failures:
    get:
      operationId: listCampaignFailures
      summary: Recipients who could not be paid
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/CampaignID'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/FailurePage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /events:
    get:
      operationId: listEvents
      summary: Every operation's event, oldest first
      description: Following next_cursor gives every event once, and each user's in order. At the end the page is short or empty; ask again later with its cursor.
      security: [{service: []}, {operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/EventPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /status:
    get:
      operationId: getStatus
      summary: What is wrong with the shop, as of a few seconds ago
      security: [{operator: []}]
      responses:
        '200':
          description: OK, also when there are problems
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: '#/components/responses/Problem'}
  /outbox:
    get:
      operationId: getBacklog
      summary: Events that are not finished
      security: [{operator: []}]
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Backlog'}}}
        default: {$ref: '#/components/responses/Problem'}
  /outbox/dead:
    get:
      operationId: listDeadLetters
      summary: Dead letters of the dispatcher and the consumers, oldest first
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetterPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /outbox/dead/{letter_id}/redrive:
    post:
      operationId: redriveDeadLetter
      summary: Try dead letters again
      description: >-
        404 dead_letter_not_found.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/LetterID'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/LettersActedOn'}}}
        default: {$ref: '#/components/responses/Problem'}
  /outbox/dead/{letter_id}/skip:
    post:
      operationId: skipDeadLetter
      summary: Give up on dead letters
      description: >-
        404 dead_letter_not_found.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/LetterID'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/LettersActedOn'}}}
        default: {$ref: '#/components/responses/Problem'}
  /outbox/actions:
    get:
      operationId: listOutboxActions
      summary: The record of redrives and skips, newest first
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ActionPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /staff:
    get:
      operationId: listStaff
      summary: The staff, by name. Only for an admin.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/MemberPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /staff/{name}:
    put:
      operationId: putStaff
      summary: Add a member, or change their role
      description: Only the answer that adds the member has their token. The names operator and service are taken.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/StaffName'
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, additionalProperties: false, required: [role], properties: {role: {$ref: '#/components/schemas/Role'}}}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Member'}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteStaff
      summary: End a member's token and sessions, at once on every instance
      description: >-
        404 staff_not_found.
      security: [{operator: []}]
      parameters:
        - $ref: '#/components/parameters/StaffName'
      responses:
        '204': {description: Removed.}
        default: {$ref: '#/components/responses/Problem'}
  /actions:
    get:
      operationId: listActions
      summary: What staff did, newest first
      security: [{operator: []}]
      parameters:
        - {name: actor, in: query, schema: {$ref: '#/components/schemas/ID'}}
        - {name: subject, in: query, schema: {$ref: '#/components/schemas/ID'}}
        - {name: kind, in: query, schema: {type: string, enum: [user, item, currency, campaign, letter, staff]}, description: 'The part of the action before its dot.'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/StaffActionPage'}}}
        default: {$ref: '#/components/responses/Problem'}
  /healthz:
    get:
      operationId: getHealth
      summary: The process is alive
      security: []
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: {$ref: '#/components/responses/Problem'}
  /readyz:
    get:
      operationId: getReadiness
      summary: The instance can write to the database
      security: []
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: {$ref: '#/components/responses/Problem'}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      security: []
      responses:
        '200':
          description: OK
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}
  /openapi.yaml:
    get:
      operationId: getContract
      summary: This document
      security: []
      responses:
        '200':
          description: OK
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: '#/components/responses/Problem'}
components:
  securitySchemes:
    service: {type: http, scheme: bearer, description: "PURCHASED_SERVICE_TOKEN, for the game's backend."}
    operator: {type: http, scheme: bearer, description: "PURCHASED_OPERATOR_TOKEN, or a staff token. A viewer may GET. Support may also refund, credit, debit and make operations, each with a reason. An admin, as the operator is, can do everything."}
  headers:
    ETag:
      description: The item's version, in double quotes.
      schema: {type: string}
    Replayed:
      description: Present if the answer is that of an earlier request with this key.
      schema: {type: string, enum: ['true']}
  responses:
    Problem:
      description: >-
        400 invalid_request, idempotency_key_required. 401 unauthorized. 403 forbidden. 404 not_found.
        405 method_not_allowed. 413 body_too_large. 422 idempotency_key_reused. 500 internal_error.
        503 overloaded, retries_exhausted, database_unavailable, outcome_unknown, each with Retry-After.
        Each route lists its other codes.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
  parameters:
    UserID: {name: user_id, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    ItemID: {name: item_id, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    CampaignID: {name: campaign_id, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    CurrencyID: {name: currency, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    IfMatch: {name: If-Match, in: header, schema: {type: string}, description: 'The ETag of the version that the edit is meant for.'}
    DryRun: {name: dry_run, in: query, schema: {type: boolean}, description: 'Show the difference, and change nothing.'}
    FileZone: {name: zone, in: query, schema: {type: string}, description: 'The IANA time zone of times in the file that name none.'}
    FileEncoding: {name: encoding, in: query, schema: {type: string}, description: 'Such as euc-kr. UTF-8 if left out.'}
    PurchaseID: {name: purchase_id, in: path, required: true, schema: {$ref: '#/components/schemas/UUID'}}
    MailID: {name: mail_id, in: path, required: true, schema: {$ref: '#/components/schemas/UUID'}}
    StaffName: {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    LetterID: {name: letter_id, in: path, required: true, schema: {type: string}, description: 'An id from the list, or "all".'}
    IdempotencyKey: {name: Idempotency-Key, in: header, required: true, schema: {type: string}, description: '1 to 255 printable ASCII characters, bare or in double quotes. Its scope is the user.'}
    KeyFilter: {name: idempotency_key, in: query, schema: {type: string}, description: 'Only the purchase made with this key.'}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: 'The next_cursor of the page before.'}
    From: {name: from, in: query, schema: {type: string, format: date}, description: 'The first day.'}
    To: {name: to, in: query, schema: {type: string, format: date}, description: 'The last day.'}
    Zone: {name: zone, in: query, schema: {type: string}, description: 'The IANA time zone of the days. UTC if left out.'}
    ItemFilter: {name: item_id, in: query, schema: {$ref: '#/components/schemas/ID'}}
    Column: {name: column, in: query, schema: {type: string}, description: 'The header of the id column, if it is not a spelling of user_id.'}
  schemas:
    ID: {type: string, minLength: 1, maxLength: 128, description: 'Case-sensitive UTF-8 of 1 to 128 bytes, with no control characters and no spaces at either end.'}
    LooseID: {oneOf: [{$ref: '#/components/schemas/ID'}, {type: integer, format: int64}], x-go-type: string, description: An integer means its digits.}
    UUID: {type: string, minLength: 36, maxLength: 36}
    Whole: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991}
    Positive: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991}
    Sum: {type: integer, x-go-type: json.Number, x-go-type-import: {path: encoding/json}, description: 'A whole number, exact at any size: it can pass 2^63.'}
    Time: {type: string, format: date-time}
    Code:
      type: string
      description: Codes never change, and a later release may add more.
      enum: [already_refunded, balance_limit, body_too_large, campaign_cancelled, campaign_changed, campaign_expired,
        campaign_not_found, campaign_not_started, campaign_started, currency_fixed, currency_in_use, currency_not_found,
        database_unavailable, dead_letter_not_found, delivery_error, field_omitted, forbidden, goods_consumed,
        idempotency_key_required, idempotency_key_reused, insufficient_funds, insufficient_items, internal_error,
        invalid_catalogue, invalid_recipients, invalid_request, inventory_limit, item_in_use, item_not_found, limit_reached,
        mail_claimable, mail_expired, mail_not_found, mail_recalled, method_not_allowed, no_recipients, not_found, not_on_sale,
        nothing_to_claim, outcome_unknown, overloaded, price_changed, purchase_not_found, recipient_busy, refund_exceeds_purchase,
        reports_behind, retries_exhausted, sold_out, staff_exists, staff_not_found, stock_below_sold, unauthorized,
        unknown_recipients, upload_interrupted, version_changed]
    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer, maximum: 599}
        code: {$ref: '#/components/schemas/Code'}
        detail: {type: string}
        currency: {$ref: '#/components/schemas/ID'}
        item_id: {$ref: '#/components/schemas/ID'}
        needed: {type: integer, format: int64, description: "With held, in a refusal for lack of a currency or an item."}
        held: {$ref: '#/components/schemas/Whole'}
        fields: {type: array, items: {type: string}, description: In field_omitted.}
    NextCursor: {type: string, nullable: true, description: Null on the last page.}
    ItemPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Item'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    CurrencyPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Currency'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    OfferPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Offer'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    StackPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Stack'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    EntryPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Entry'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    PurchasePage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Purchase'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    MailPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Mail'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    ItemFiguresPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/ItemFigures'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    DayBalancePage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/DayBalance'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    CampaignPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Campaign'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    FailurePage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Failure'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    DeadLetterPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    ActionPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Action'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    MemberPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Member'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    StaffActionPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/StaffAction'}}, next_cursor: {$ref: '#/components/schemas/NextCursor'}}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string}
    PurchaseRequest:
      type: object
      additionalProperties: false
      description: Either item_id and the fields after it, or items.
      required: [user_id]
      properties:
        user_id: {$ref: '#/components/schemas/LooseID'}
        item_id: {$ref: '#/components/schemas/LooseID'}
        quantity: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991, description: 1 if left out.}
        expected_price: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: Per unit.}
        expected_version: {$ref: '#/components/schemas/Positive'}
        items: {type: array, minItems: 1, maxItems: 50, items: {$ref: '#/components/schemas/CartItem'}}
    CartItem:
      type: object
      additionalProperties: false
      required: [item_id]
      properties:
        item_id: {$ref: '#/components/schemas/LooseID'}
        quantity: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991, description: 1 if left out.}
        expected_price: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: Per unit.}
        expected_version: {$ref: '#/components/schemas/Positive'}
    Goods:
      type: object
      additionalProperties: false
      description: At most 100 currencies and items in all.
      properties:
        currencies: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
        items: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
    OptionalGoods:
      type: object
      additionalProperties: false
      nullable: true
      x-omitempty: true
      properties:
        currencies: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
        items: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
    Line:
      type: object
      additionalProperties: false
      description: It has either a currency or an item_id.
      required: [change, balance]
      properties:
        currency: {$ref: '#/components/schemas/ID'}
        item_id: {$ref: '#/components/schemas/ID'}
        change: {type: integer, format: int64, description: Negative for what left the user.}
        balance: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, nullable: true, description: Afterwards. Null for an item in an operation that format 1 stored.}
    Sale:
      type: object
      additionalProperties: false
      required: [item_id, quantity, paid]
      properties:
        item_id: {$ref: '#/components/schemas/ID'}
        item_name: {type: string, description: In events only.}
        quantity: {$ref: '#/components/schemas/Whole'}
        paid: {type: object, additionalProperties: {$ref: '#/components/schemas/Whole'}, description: By the balance that the money came from.}
    OperationRequest:
      type: object
      additionalProperties: false
      properties:
        take: {$ref: '#/components/schemas/Goods'}
        give: {$ref: '#/components/schemas/Goods'}
        reason: {type: string, description: "At most 1,000 bytes."}
    Operation:
      type: object
      additionalProperties: false
      required: [operation_id, kind, user_id, lines, sequence, created_at]
      properties:
        operation_id: {$ref: '#/components/schemas/UUID'}
        kind: {$ref: '#/components/schemas/Kind'}
        user_id: {$ref: '#/components/schemas/ID'}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        sequence: {$ref: '#/components/schemas/Positive'}
        actor: {type: string}
        reason: {type: string}
        created_at: {$ref: '#/components/schemas/Time'}
    Kind: {type: string, enum: [purchase, refund, credit, debit, consumption, reward, operation]}
    Adjustment:
      type: object
      additionalProperties: false
      required: [amount]
      properties:
        amount: {$ref: '#/components/schemas/Positive'}
        currency: {type: string, description: gold if left out.}
        reason: {type: string, description: "At most 1,000 bytes."}
    Consumption:
      type: object
      additionalProperties: false
      required: [item_id]
      properties:
        item_id: {$ref: '#/components/schemas/LooseID'}
        quantity: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991, description: 1 if left out.}
    RefundRequest:
      type: object
      additionalProperties: false
      description: With neither give_back nor take_back, all that remains is reversed.
      required: [reason]
      properties:
        reason: {type: string, description: "At most 1,000 bytes."}
        give_back: {$ref: '#/components/schemas/Goods'}
        take_back: {$ref: '#/components/schemas/Goods'}
    Note:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
    Purchase:
      type: object
      additionalProperties: false
      description: >-
        item_id and quantity are there when one item was bought; currency, total and balance when one balance paid;
        and items unless both hold. Histories add refunds and, once all is reversed, the last of them as refund.
      required: [purchase_id, user_id, lines, created_at]
      properties:
        purchase_id: {$ref: '#/components/schemas/UUID'}
        user_id: {$ref: '#/components/schemas/ID'}
        item_id: {$ref: '#/components/schemas/ID'}
        quantity: {$ref: '#/components/schemas/Whole'}
        currency: {$ref: '#/components/schemas/ID'}
        total: {$ref: '#/components/schemas/Whole'}
        balance: {$ref: '#/components/schemas/Whole'}
        items: {type: array, items: {$ref: '#/components/schemas/Sale'}}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        created_at: {$ref: '#/components/schemas/Time'}
        refunds: {type: array, items: {$ref: '#/components/schemas/Refund'}}
        refund: {$ref: '#/components/schemas/Refund'}
    Refund:
      type: object
      additionalProperties: false
      description: Its fields are those of a purchase. A quantity is 0 until all of the purchase is reversed.
      required: [refund_id, purchase_id, user_id, lines, created_at, reason]
      properties:
        refund_id: {$ref: '#/components/schemas/UUID'}
        purchase_id: {$ref: '#/components/schemas/UUID'}
        user_id: {$ref: '#/components/schemas/ID'}
        item_id: {$ref: '#/components/schemas/ID'}
        quantity: {$ref: '#/components/schemas/Whole'}
        currency: {$ref: '#/components/schemas/ID'}
        total: {$ref: '#/components/schemas/Whole'}
        balance: {$ref: '#/components/schemas/Whole'}
        items: {type: array, items: {$ref: '#/components/schemas/Sale'}}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        created_at: {$ref: '#/components/schemas/Time'}
        reason: {type: string}
    LimitResets:
      type: object
      additionalProperties: false
      nullable: true
      x-omitempty: true
      properties:
        every: {type: string, enum: [day, week, month]}
        at: {type: string, description: 'A time of day, such as 05:00. Midnight if left out.'}
        zone: {type: string, description: An IANA time zone. UTC if left out.}
        'on': {oneOf: [{type: string}, {type: integer, format: int64}], description: 'A weekday, or a day of the month. Monday or the first if left out.'}
    ItemRequest:
      type: object
      description: >-
        cost stands in place of price and currency; with neither, active must be false. contents is what one unit gives:
        by default, one of itself.
      properties:
        name: {type: string, description: At most 256 bytes.}
        price: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, nullable: true, x-omitempty: true, description: "Null if the item has a cost, or cannot be bought."}
        currency: {type: string, nullable: true, x-omitempty: true, description: "Of the price; gold if left out. It never changes."}
        cost: {$ref: '#/components/schemas/OptionalGoods'}
        contents: {$ref: '#/components/schemas/OptionalGoods'}
        stock: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, nullable: true, x-omitempty: true, description: The total ever offered. Null is unlimited.}
        per_user_limit: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991, nullable: true, x-omitempty: true}
        limit_resets: {$ref: '#/components/schemas/LimitResets'}
        sale_starts_at: {type: string, format: date-time, nullable: true, x-omitempty: true}
        sale_ends_at: {type: string, format: date-time, nullable: true, x-omitempty: true}
        active: {type: boolean, nullable: true, x-omitempty: true, description: True if left out.}
        receipt: {type: boolean, nullable: true, x-omitempty: true, description: Whether its buyer gets mail. True if left out.}
        metadata: {nullable: true, x-omitempty: true, x-go-type: json.RawMessage, description: "Any JSON, up to 4 KiB."}
    Terms:
      required: [name, price, currency, cost, contents, stock, per_user_limit, limit_resets, sale_starts_at, sale_ends_at]
      allOf:
        - {$ref: '#/components/schemas/ItemRequest'}
        - required: [item_id, name, price, currency, cost, contents, stock, per_user_limit, limit_resets, sale_starts_at, sale_ends_at, active, receipt, metadata, version, remaining]
          properties:
            item_id: {$ref: '#/components/schemas/ID'}
            active: {type: boolean}
            receipt: {type: boolean}
            version: {$ref: '#/components/schemas/Positive'}
            remaining: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, nullable: true, description: Of the stock.}
    Item:
      allOf:
        - {$ref: '#/components/schemas/Terms'}
        - {required: [sold], properties: {sold: {$ref: '#/components/schemas/Sum'}}}
    Offer:
      allOf:
        - {$ref: '#/components/schemas/Terms'}
        - required: [remaining_for_user, resets_at]
          properties:
            remaining_for_user: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, nullable: true, description: Null if there is no per_user_limit.}
            resets_at: {type: string, format: date-time, nullable: true}
    CatalogueChanges:
      type: object
      required: [dry_run, added, changed, unchanged, changes]
      properties:
        dry_run: {type: boolean}
        added: {$ref: '#/components/schemas/Whole'}
        changed: {$ref: '#/components/schemas/Whole'}
        unchanged: {$ref: '#/components/schemas/Whole'}
        changes: {type: array, items: {$ref: '#/components/schemas/ItemChange'}}
    ItemChange:
      type: object
      required: [item_id, line, added, fields]
      properties:
        item_id: {$ref: '#/components/schemas/ID'}
        line: {$ref: '#/components/schemas/Positive'}
        added: {type: boolean}
        fields: {type: array, items: {$ref: '#/components/schemas/FieldChange'}}
    FieldChange:
      type: object
      required: [field, from, to]
      properties:
        field: {type: string}
        from: {nullable: true}
        to: {nullable: true}
    CurrencyRequest:
      type: object
      properties:
        spends: {type: array, maxItems: 10, items: {$ref: '#/components/schemas/ID'}, description: 'The balances that pay a cost in this currency, in order. Nobody holds such a currency itself.'}
    Currency:
      allOf:
        - {$ref: '#/components/schemas/CurrencyRequest'}
        - {required: [currency], properties: {currency: {$ref: '#/components/schemas/ID'}}}
    Entry:
      type: object
      additionalProperties: false
      description: One row of the ledger. The answer to a credit, debit or consumption is its first, with all its lines.
      required: [entry_id, operation_id, kind, user_id, amount, balance, quantity, created_at]
      properties:
        entry_id: {$ref: '#/components/schemas/UUID'}
        operation_id: {$ref: '#/components/schemas/UUID'}
        kind: {$ref: '#/components/schemas/Kind'}
        actor: {type: string, description: Absent in an entry that format 1 stored.}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        user_id: {$ref: '#/components/schemas/ID'}
        currency: {$ref: '#/components/schemas/ID'}
        amount: {type: integer, format: int64, description: Negative when money left.}
        balance: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: "Of the currency, afterwards; 0 if there is none."}
        item_id: {$ref: '#/components/schemas/ID'}
        quantity: {type: integer, format: int64, description: Negative when goods left.}
        refund_of: {$ref: '#/components/schemas/UUID'}
        campaign_id: {$ref: '#/components/schemas/ID'}
        reason: {type: string}
        created_at: {$ref: '#/components/schemas/Time'}
    Wallet:
      type: object
      required: [balances]
      properties:
        balances: {type: object, additionalProperties: {$ref: '#/components/schemas/Whole'}}
    Stack:
      type: object
      required: [item_id, quantity]
      properties:
        item_id: {$ref: '#/components/schemas/ID'}
        quantity: {$ref: '#/components/schemas/Positive'}
    Mail:
      type: object
      required: [mail_id, subject, body, created_at, read_at]
      properties:
        read_at: {type: string, format: date-time, nullable: true}
        mail_id: {$ref: '#/components/schemas/UUID'}
        subject: {type: string}
        body: {type: string}
        created_at: {$ref: '#/components/schemas/Time'}
        purchase_id: {$ref: '#/components/schemas/UUID'}
        campaign_id: {$ref: '#/components/schemas/ID'}
        reward: {$ref: '#/components/schemas/Reward'}
        reward_state: {type: string, enum: [granted, claimable, claimed, recalled, expired]}
        expires_at: {$ref: '#/components/schemas/Time'}
    Claim:
      type: object
      required: [mail_id, campaign_id, reward, claimed_at]
      properties:
        mail_id: {$ref: '#/components/schemas/UUID'}
        campaign_id: {$ref: '#/components/schemas/ID'}
        reward: {$ref: '#/components/schemas/Reward'}
        claimed_at: {$ref: '#/components/schemas/Time'}
    Claims:
      type: object
      required: [claimed, lines, refused, more]
      properties:
        claimed: {type: integer, format: int64, minimum: 0}
        lines: {type: array, description: One for each currency and item., items: {$ref: '#/components/schemas/Line'}}
        refused: {type: array, items: {$ref: '#/components/schemas/RefusedClaim'}}
        more: {type: boolean, description: There were over 500 rewards. Send another request with a new key.}
    RefusedClaim:
      type: object
      required: [mail_id, code, detail]
      properties:
        mail_id: {$ref: '#/components/schemas/UUID'}
        code: {$ref: '#/components/schemas/Code'}
        detail: {type: string}
    MailSummary:
      type: object
      required: [unread, claimable]
      properties:
        unread: {type: integer, format: int64, minimum: 0}
        claimable: {type: integer, format: int64, minimum: 0}
    ContactChange:
      type: object
      description: A field that is left out stays as it is, and null removes it.
      additionalProperties: false
      minProperties: 1
      properties:
        email: {type: string, nullable: true, x-omitempty: true}
        locale: {type: string, nullable: true, x-omitempty: true, description: 'A BCP 47 tag, such as ko or pt-BR.'}
    Contact:
      type: object
      required: [email, locale]
      properties:
        email: {type: string, nullable: true}
        locale: {type: string, nullable: true}
    Figures:
      type: object
      description: Purchases, units and revenue are gross.
      required: [currency, purchases, units, revenue, refunds, refunded_units, refunded_revenue, net_revenue]
      properties:
        currency: {$ref: '#/components/schemas/ID'}
        purchases: {type: integer, format: int64, minimum: 0}
        units: {$ref: '#/components/schemas/Sum'}
        revenue: {$ref: '#/components/schemas/Sum'}
        refunds: {type: integer, format: int64, minimum: 0}
        refunded_units: {$ref: '#/components/schemas/Sum'}
        refunded_revenue: {$ref: '#/components/schemas/Sum'}
        net_revenue: {$ref: '#/components/schemas/Sum'}
    DayBalance:
      type: object
      required: [day, currency, opening, issued, spent, closing]
      properties:
        day: {type: string, format: date}
        currency: {$ref: '#/components/schemas/ID'}
        opening: {$ref: '#/components/schemas/Sum'}
        issued: {$ref: '#/components/schemas/Sum'}
        spent: {$ref: '#/components/schemas/Sum'}
        closing: {$ref: '#/components/schemas/Sum'}
    DayFigures:
      allOf:
        - {$ref: '#/components/schemas/Figures'}
        - {required: [day], properties: {day: {type: string, format: date}}}
    ItemFigures:
      allOf:
        - {$ref: '#/components/schemas/DayFigures'}
        - {required: [item_id], properties: {item_id: {$ref: '#/components/schemas/ID'}}}
    Sales:
      type: object
      required: [totals, days]
      properties:
        totals: {type: array, items: {$ref: '#/components/schemas/Figures'}}
        days: {type: array, items: {$ref: '#/components/schemas/DayFigures'}}
    Trail:
      type: object
      required: [purchase_id, attempts, trace_id, ledger, events, effects]
      properties:
        purchase_id: {$ref: '#/components/schemas/UUID'}
        attempts: {$ref: '#/components/schemas/Positive'}
        trace_id: {type: string}
        ledger: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        operations: {type: array, items: {$ref: '#/components/schemas/Operation'}}
        events: {type: array, items: {$ref: '#/components/schemas/Sending'}}
        effects: {type: array, items: {$ref: '#/components/schemas/Effect'}}
    Sending:
      type: object
      required: [event_id, type, status, attempts, appended_at, finished_at]
      properties:
        event_id: {type: string}
        type: {type: string}
        status: {type: string, enum: [PENDING, IN_FLIGHT, FAILED, DEAD, PUBLISHED, SKIPPED]}
        attempts: {type: integer, format: int64, minimum: 0}
        appended_at: {$ref: '#/components/schemas/Time'}
        finished_at: {type: string, format: date-time, nullable: true}
        error: {type: string}
        for_subscribers: {type: boolean, description: 'Our own queues have it, and only subscribers do not.'}
    Effect:
      type: object
      required: [event_id, consumer, state, applied_at]
      properties:
        event_id: {type: string}
        consumer: {type: string}
        state: {type: string, enum: [applied, accepted, unwanted, parked, redriven, skipped]}
        applied_at: {type: string, format: date-time, nullable: true}
        error: {type: string}
        skipped_at: {$ref: '#/components/schemas/Time'}
        skipped_by: {type: string}
        skip_reason: {type: string}
    Reward:
      description: At most 100 currencies and items in all.
      type: object
      additionalProperties: false
      properties:
        currencies: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
        items: {type: object, additionalProperties: {$ref: '#/components/schemas/Positive'}}
    RewardColumns:
      description: For each currency and item whose amount differs by recipient, the heading of its column in the file.
      type: object
      additionalProperties: false
      properties:
        currencies: {type: object, additionalProperties: {type: string}}
        items: {type: object, additionalProperties: {type: string}}
    CampaignTotal:
      description: What is issued if every recipient is paid.
      type: object
      required: [currencies, items]
      properties:
        currencies: {type: object, additionalProperties: {$ref: '#/components/schemas/Sum'}}
        items: {type: object, additionalProperties: {$ref: '#/components/schemas/Sum'}}
    CampaignRequest:
      type: object
      additionalProperties: false
      required: [subject, body]
      properties:
        subject: {type: string, description: At most 256 bytes.}
        body: {type: string, description: At most 16 KiB.}
        reward: {$ref: '#/components/schemas/Reward'}
        reward_columns: {$ref: '#/components/schemas/RewardColumns'}
        starts_at: {type: string, format: date-time, nullable: true, x-omitempty: true, description: A started campaign is scheduled until then.}
        delivery: {type: string, enum: [grant, claim], description: grant if left out.}
        expires_at: {type: string, format: date-time, nullable: true, x-omitempty: true}
        publish_events: {type: boolean, description: False if left out.}
    Campaign:
      type: object
      required: [campaign_id, subject, body, reward, delivery, publish_events, created_at, version, state, recipients, delivered, failed, claimed, recalled, total]
      properties:
        campaign_id: {$ref: '#/components/schemas/ID'}
        subject: {type: string}
        body: {type: string}
        reward: {$ref: '#/components/schemas/Reward'}
        reward_columns: {$ref: '#/components/schemas/RewardColumns'}
        starts_at: {type: string, format: date-time, nullable: true, description: A started campaign is scheduled until then.}
        delivery: {type: string, enum: [grant, claim]}
        expires_at: {type: string, format: date-time, nullable: true}
        publish_events: {type: boolean}
        created_at: {$ref: '#/components/schemas/Time'}
        state: {type: string, enum: [draft, scheduled, running, paused, cancelled, done]}
        version: {type: integer, format: int64, minimum: 1, description: Rises with each change to a draft.}
        recipients: {type: integer, format: int64, minimum: 0}
        delivered: {type: integer, format: int64, minimum: 0}
        failed: {type: integer, format: int64, minimum: 0}
        claimed: {type: integer, format: int64, minimum: 0}
        recalled: {type: integer, format: int64, minimum: 0, description: Rewards that a cancel left unclaimed.}
        all_players: {type: boolean}
        total: {$ref: '#/components/schemas/CampaignTotal'}
    Upload:
      type: object
      required: [added, duplicates, never_seen]
      properties:
        added: {type: integer, format: int64, minimum: 0}
        duplicates: {type: integer, format: int64, minimum: 0}
        never_seen: {type: integer, format: int64, minimum: 0}
        never_seen_ids:
          type: array
          description: Up to 20 of the ids never seen before, the oddest first.
          items: {type: object, required: [user_id, line], properties: {user_id: {$ref: '#/components/schemas/ID'}, line: {type: integer, format: int64}}}
        version: {type: integer, format: int64, minimum: 1, description: The campaign's version with this file in it.}
        header_line: {type: integer, format: int64, minimum: 1, description: Lines above it were taken for titles.}
        joined_lines: {type: integer, format: int64, minimum: 0, description: Lines that continue a quoted cell.}
    Failure:
      type: object
      required: [user_id, code, detail]
      properties:
        user_id: {$ref: '#/components/schemas/ID'}
        code: {$ref: '#/components/schemas/Code'}
        detail: {type: string}
    Event:
      description: A CloudEvent, in the feed and on the exchange purchased.events. On the exchange, one that format 1 queued has no lines or sequence.
      oneOf:
        - {$ref: '#/components/schemas/PurchaseCompleted'}
        - {$ref: '#/components/schemas/PurchaseRefunded'}
        - {$ref: '#/components/schemas/RewardGranted'}
        - {$ref: '#/components/schemas/OperationCommitted'}
      discriminator:
        propertyName: type
        mapping:
          purchase.completed: '#/components/schemas/PurchaseCompleted'
          purchase.refunded: '#/components/schemas/PurchaseRefunded'
          reward.granted: '#/components/schemas/RewardGranted'
          operation.committed: '#/components/schemas/OperationCommitted'
    Envelope:
      type: object
      required: [specversion, id, source, subject, time]
      properties:
        specversion: {type: string}
        id: {$ref: '#/components/schemas/UUID'}
        source: {type: string}
        subject: {type: string, description: The user's id.}
        time: {$ref: '#/components/schemas/Time'}
        datacontenttype: {type: string}
        traceparent: {type: string}
    PurchaseCompleted:
      allOf:
        - {$ref: '#/components/schemas/Envelope'}
        - {required: [type, data], properties: {type: {type: string, enum: [purchase.completed]}, data: {$ref: '#/components/schemas/TradeData'}}}
    PurchaseRefunded:
      allOf:
        - {$ref: '#/components/schemas/Envelope'}
        - {required: [type, data], properties: {type: {type: string, enum: [purchase.refunded]}, data: {$ref: '#/components/schemas/TradeData'}}}
    RewardGranted:
      allOf:
        - {$ref: '#/components/schemas/Envelope'}
        - {required: [type, data], properties: {type: {type: string, enum: [reward.granted]}, data: {$ref: '#/components/schemas/RewardData'}}}
    OperationCommitted:
      allOf:
        - {$ref: '#/components/schemas/Envelope'}
        - {required: [type, data], properties: {type: {type: string, enum: [operation.committed]}, data: {$ref: '#/components/schemas/Operation'}}}
    TradeData:
      type: object
      additionalProperties: false
      description: The fields of a Purchase or Refund, with the names of the items.
      required: [purchase_id, user_id, lines, sequence]
      properties:
        purchase_id: {$ref: '#/components/schemas/UUID'}
        user_id: {$ref: '#/components/schemas/ID'}
        item_id: {$ref: '#/components/schemas/ID'}
        item_name: {type: string}
        quantity: {$ref: '#/components/schemas/Whole'}
        currency: {$ref: '#/components/schemas/ID'}
        total: {$ref: '#/components/schemas/Whole'}
        items: {type: array, items: {$ref: '#/components/schemas/Sale'}}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        sequence: {$ref: '#/components/schemas/Positive'}
        purchased_at: {type: string, format: date-time, description: In a refund only.}
        receipt: {type: boolean, description: 'False if no mail is due, and otherwise absent.'}
    RewardData:
      type: object
      additionalProperties: false
      required: [campaign_id, user_id, reward, lines, sequence]
      properties:
        campaign_id: {$ref: '#/components/schemas/ID'}
        user_id: {$ref: '#/components/schemas/ID'}
        reward: {$ref: '#/components/schemas/Goods'}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        sequence: {$ref: '#/components/schemas/Positive'}
    EventPage:
      type: object
      required: [data, next_cursor]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Event'}}, next_cursor: {type: string}}
    Status:
      type: object
      required: [ok, problems]
      properties:
        ok: {type: boolean}
        problems:
          type: array
          items:
            type: object
            required: [code, detail, runbook]
            properties:
              code:
                type: string
                enum: [database_read_only, purchases_failing, broker_away, outbox_lag, consumer_behind,
                  subscriber_refusing, dead_letters, email_behind, campaign_stalled, foreign_events]
              detail: {type: string}
              runbook: {type: string, description: A path in the manual.}
    Backlog:
      type: object
      required: [pending, in_flight, failed, dead, for_subscribers, oldest_age_seconds]
      properties:
        pending: {type: integer, format: int64, minimum: 0}
        in_flight: {type: integer, format: int64, minimum: 0}
        failed: {type: integer, format: int64, minimum: 0}
        dead: {type: integer, format: int64, minimum: 0}
        for_subscribers: {type: integer, format: int64, minimum: 0, description: Those of the above that only subscribers lack.}
        oldest_age_seconds: {type: number, format: double, minimum: 0}
    DeadLetter:
      type: object
      required: [id, event_id, type, aggregate, error, attempts, died_at, waiting]
      properties:
        id: {$ref: '#/components/schemas/Positive'}
        consumer: {type: string, description: Absent if the dispatcher gave up.}
        event_id: {type: string}
        type: {type: string}
        aggregate: {type: string}
        error: {type: string}
        attempts: {type: integer, format: int64, minimum: 0}
        died_at: {$ref: '#/components/schemas/Time'}
        waiting: {type: integer, format: int64, description: Events held back by it.}
    LettersActedOn:
      type: object
      required: [letters]
      properties:
        letters: {type: integer, format: int64, minimum: 0}
    Role: {type: string, enum: [viewer, support, admin]}
    Member:
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name: {$ref: '#/components/schemas/ID'}
        role: {$ref: '#/components/schemas/Role'}
        token: {type: string}
    StaffAction:
      type: object
      additionalProperties: false
      required: [id, at, actor, action, subject]
      properties:
        id: {$ref: '#/components/schemas/Positive'}
        at: {$ref: '#/components/schemas/Time'}
        actor: {type: string}
        action: {type: string, description: 'The kind of subject, a dot and a verb, such as item.update.'}
        subject: {type: string}
        changes:
          type: array
          items: {type: object, required: [field, from, to], properties: {field: {type: string}, from: {nullable: true}, to: {nullable: true}}}
        reason: {type: string}
        operation_id: {$ref: '#/components/schemas/UUID'}
        purchase_id: {$ref: '#/components/schemas/UUID'}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}}
        letters: {$ref: '#/components/schemas/Positive'}
    Action:
      type: object
      required: [id, at, action, letter_id, event_id, error, reason]
      properties:
        id: {$ref: '#/components/schemas/Positive'}
        at: {$ref: '#/components/schemas/Time'}
        action: {type: string, enum: [redrive, skip]}
        letter_id: {$ref: '#/components/schemas/Positive'}
        consumer: {type: string}
        event_id: {type: string}
        error: {type: string}
        reason: {type: string}
        actor: {type: string}
