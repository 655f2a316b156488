from django.contrib.auth.models import User
from django.http import HttpResponseBadRequest, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from alsoliked.django import counts, similar, taste, top
from library.models import Book, Movie

ACTIONS = {"like", "unlike", "dislike", "undislike", "hide", "unhide"}


# Every page is personal, so Back must not show it to the next person at this browser.
@never_cache
def home(request):
    mine = taste(request)
    context = {
        "books": mine.recommended(Book, n=5),
        "movies": mine.recommended(Movie.objects.filter(in_stock=True), n=5),
        "top": top(Book, n=5),
        "likes": mine.likes(),
        "hidden": mine.hidden(),
        "neighbours": mine.similar_users(n=3),
        "everything": [*Book.objects.order_by("title"), *Movie.objects.order_by("title")],
    }
    return render(request, "library/home.html", context)


@never_cache
def detail(request, model, pk):
    work, mine = get_object_or_404(model, pk=pk), taste(request)
    if request.method == "POST":
        if (action := request.POST.get("action")) not in ACTIONS:
            return HttpResponseBadRequest("Unknown action.")
        getattr(mine, action)(work)
        return redirect(work)
    context = {
        "work": work,
        "counts": counts(work),
        "is_liked": mine.has_liked(work),
        "is_disliked": mine.has_disliked(work),
        "is_hidden": mine.has_hidden(work),
        "books": similar(work, Book, n=4),
        "movies": similar(work, Movie, n=4),
    }
    return render(request, "library/detail.html", context)


@never_cache
def reader(request, pk):
    """Likes are public on this site. Dislikes and hidden works are not."""
    person = get_object_or_404(User, pk=pk)
    context = {
        "reader": person,
        "likes": taste(person).likes(),
        "in_common": taste(request).likes_in_common_with(person),
    }
    return render(request, "library/reader.html", context)


@never_cache
async def for_you(request):
    books = await taste(request).arecommended(Book, n=5)
    rows = [
        {"title": book.title, "score": book.recommendation.score, "why": book.recommendation.reason}
        for book in books
    ]
    return JsonResponse({"books": rows})
