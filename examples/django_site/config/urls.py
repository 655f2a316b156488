from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from library import views
from library.models import Book, Movie

urlpatterns = [
    path("", views.home, name="home"),
    path("books/<int:pk>/", views.detail, {"model": Book}, name="book"),
    path("movies/<int:pk>/", views.detail, {"model": Movie}, name="movie"),
    path("readers/<int:pk>/", views.reader, name="reader"),
    path("for-you.json", views.for_you, name="for-you"),
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
