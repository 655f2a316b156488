"""The settings that say how to read a source, where its contents leave that open."""

from typing import Annotated, Literal

from msgspec import Meta

from alsoliked.data.options import Options


class ReadOptions(Options, frozen=True, kw_only=True):
    """A column is given by name, dotted path or position from 1; "none" means there is none."""

    user_column: Annotated[str | None, Meta(description="The column that says who.")] = None
    item_column: Annotated[str | None, Meta(description="The column that says what.")] = None
    rating_column: Annotated[str | None, Meta(description="The column of ratings.")] = None
    amount_column: Annotated[
        str | None, Meta(description="The column of amounts, such as quantity or hours.")
    ] = None
    time_column: Annotated[str | None, Meta(description="The column of dates or times.")] = None
    type_column: Annotated[
        str | None, Meta(description="The column of event types, such as view or purchase.")
    ] = None
    basket_column: Annotated[str | None, Meta(description="The column of order numbers.")] = None
    status_column: Annotated[
        str | None, Meta(description="The column that says which orders were cancelled.")
    ] = None
    id_column: Annotated[str | None, Meta(description="The column of each event's own id.")] = None
    position_column: Annotated[
        str | None, Meta(description="The column that puts a person's events in order.")
    ] = None
    revenue_column: Annotated[
        str | None, Meta(description="The column of what each line of an order earned.")
    ] = None
    price_column: Annotated[
        str | None, Meta(description="The column of unit prices, for revenue by quantity.")
    ] = None
    type: Annotated[
        str | None, Meta(description="The type of events that have none, such as purchase.")
    ] = None
    unrated: Annotated[
        float | Literal["none"] | None,
        Meta(description='The rating that means "met, not rated", such as 0.'),
    ] = None
    baskets: Annotated[bool, Meta(description="Each line is one basket of items.")] = False
    query: Annotated[str | None, Meta(description="The SQL to run on a database URL.")] = None
    skip_bad_rows: Annotated[
        bool, Meta(description="Leave out rows with an unreadable value, and report them.")
    ] = False

    encoding: Annotated[str | None, Meta(description="The text encoding, such as cp1251.")] = None
    separator: Annotated[
        str | None, Meta(description='What separates columns, such as ";", "tab" or "space".')
    ] = None
    header: Annotated[bool | None, Meta(description="Whether the columns have names.")] = None
    sheet: Annotated[str | None, Meta(description="The workbook sheet to read.")] = None
    decimal_mark: Annotated[
        Literal["point", "comma"] | None, Meta(description="Settles numbers such as 1,234.")
    ] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None,
        Meta(description="Settles dates such as 01/02/2024."),
    ] = None
    time_unit: Annotated[
        Literal["seconds", "milliseconds", "serial"] | None,
        Meta(description="What a time written as a number counts; serial is spreadsheet days."),
    ] = None

    catalog_item_column: Annotated[
        str | None, Meta(description="The catalogue's column of item ids.")
    ] = None
    title_column: Annotated[str | None, Meta(description="The catalogue's titles.")] = None
    category_column: Annotated[str | None, Meta(description="The catalogue's categories.")] = None
    tags_column: Annotated[str | None, Meta(description="The catalogue's tags.")] = None
    text_column: Annotated[str | None, Meta(description="The catalogue's descriptions.")] = None
    available_column: Annotated[
        str | None, Meta(description="The catalogue's column that says what may be recommended.")
    ] = None
    group_column: Annotated[
        str | None, Meta(description="The catalogue's column that variants of a product share.")
    ] = None
    catalog_separator: Annotated[
        str | None, Meta(description="What separates the catalogue's columns.")
    ] = None
    catalog_sheet: Annotated[str | None, Meta(description="The catalogue's sheet.")] = None
    catalog_query: Annotated[
        str | None, Meta(description="The SQL to run where the catalogue is a database URL.")
    ] = None


DEFAULTS = ReadOptions()
